"""Write docs/reference from the command's help, the docstrings and the registry of metrics.

Run `python -m docs.make_reference`.
"""

import dataclasses
import inspect
import re
from pathlib import Path
from textwrap import fill
from typing import get_args

import classwise
from classwise._api import plots
from classwise._api.result import Result
from classwise._cli import main  # noqa: F401 (the commands register)
from classwise._cli.app import COMMANDS
from classwise._cli.flags import declared_in
from classwise._cli.help import explanation, term, usage
from classwise._cli.run import SHARED_FLAGS
from classwise._common.findings import FINDINGS
from classwise._common.words import listed
from classwise._inputs.options import Panel
from classwise._metrics.catalogue import ALIASES, all_metrics
from classwise._metrics.label_sets import OF_SETS
from classwise._metrics.registry import Measure

FOLDER = Path(__file__).with_name("reference")
COMMAND = "python -m docs.make_reference"


def pages():
    made = {"commands.md": commands(), "python.md": python(), "metrics.md": metrics()}
    made["findings.md"] = findings()
    notice = f"<!-- Written by `{COMMAND}`. Edit the source, not this page. -->"
    return {
        FOLDER / name: "\n\n".join(filter(None, [title, notice, *parts])) + "\n"
        for name, (title, *parts) in made.items()
    }


def table(headings, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows]
    rule = "|---" * len(headings) + "|"
    return lines and "\n".join([f"| {' | '.join(headings)} |", rule, *(f"| {x} |" for x in lines)])


def code(text):
    return f"```text\n{text}\n```"


def named(names):
    return listed([f"`{name}`" for name in names], len(names))


# The command

ABOUT_COMMANDS = """\
`classwise report -h` shows examples and the few options that most people need. `--help` shows
them all, as this page does, and `classwise --install-completion` sets up shell completion.

- A list is one line of CSV, so quotes protect a comma, or `@file` with one item a line. An
  option that takes a list can be repeated. Any other is refused when it is given two values.
- Options apply to every file of a command, except that `--rule` leaves a baseline as it is.
- Results go to standard output, and errors to standard error. On a terminal, a long command
  shows its step and its time there. `NO_COLOR` turns colour off. [Results](../results.md) has
  the exit status.
- `--output` can be repeated. A file appears whole or not at all, and never replaces an input."""


def commands():
    abouts = {name: inspect.getdoc(each).split("\n\n") for name, each in COMMANDS.items()}
    yield "# Commands"
    yield table(["Command", "Answers"], ([f"[`{x}`](#{x})", abouts[x][0]] for x in abouts))
    yield ABOUT_COMMANDS
    for name, (*paragraphs, examples) in abouts.items():
        own = declared_in(COMMANDS[name])
        yield f"## {name}"
        yield from map(marked_up, paragraphs)
        yield code(f"{usage(name, own)}\n\n{examples}")
        yield table(["Argument", "Meaning"], map(option_row, own))
    yield "## Shared options"
    yield "Most are also [keywords in Python](python.md#evaluate): `--score-kind` is `score_kind=`."
    for panel in get_args(Panel):
        if flags := [x for x in SHARED_FLAGS if x.option.panel == panel and x.option.commands]:
            yield f"### {panel}"
            rows = ([*option_row(each), offering(each.option.commands)] for each in flags)
            yield table(["Option", "Meaning", "Commands"], rows)


def option_row(flag):
    return [f"`{term(flag).strip()}`", marked_up(explanation(flag))]


def marked_up(text):
    """Plain help as Markdown, with flags and what would be typed as code."""
    typed = r"(?<!\w)'[^' ]+'|--[a-z-]+(?: [A-Z,]+\b)?|\b\w+[_=,][\w=,.]*\w"
    return re.sub(typed, r"`\g<0>`", text)


def offering(names):
    others = [name for name in COMMANDS if name not in names]
    if len(others) > 2:
        return ", ".join(name for name in COMMANDS if name in names)
    return f"all but {listed(others)}" if others else "all"


# The library

ABOUT_PYTHON = """\
These are the public names of `import classwise as cw`. [The tutorial](../python.md) shows them
at work, and [Coming from other tools](../coming-from.md) covers `classwise.sklearn`.

Tables are Polars DataFrames. Results come from the functions, and their constructors are
private. A result cannot be changed, and does not follow later changes to your arrays. Its
intervals and findings are worked out when first read."""
PLOTS = [each for name, each in vars(plots).items() if name.endswith("Plots")]


def python():
    public = [getattr(classwise, name) for name in classwise.__all__ if name[0] != "_"]
    # Most readers come for these, which also explain the keywords that the rest share.
    public.sort(key=lambda each: not each.__name__.lower().startswith("evaluat"))
    functions = [each for each in public if inspect.isfunction(each)]
    classes = [each for each in public if inspect.isclass(each)]
    yield "# Python reference"
    yield ABOUT_PYTHON
    rows = (
        [f"[`{x.__name__}`](#{x.__name__.lower()})", re.split(r"(?<=\.)\s", prose(x))[0]]
        for x in [*functions, *classes]
    )
    yield table(["Name", "Purpose"], ([link, " ".join(text.split())] for link, text in rows))
    yield "## Functions"
    for each in functions:
        yield f"### {each.__name__}"
        yield from described(each, f"cw.{each.__name__}")
    yield "## Classes"
    for each in classes:
        yield f"### {each.__name__}"
        yield from described(each, "cw.Tally") if each is classwise.Tally else [prose(each)]
        if issubclass(each, Result):
            yield "It also has [the methods of every result](#methods-of-every-result)."
        yield from members(each)
    yield "## Methods of every result"
    yield "A result prints as text, and shows as HTML in a notebook."
    yield from members(Result, "result")
    yield "## Plots"
    yield "Each method draws on `ax`, or else on a new figure, and returns the Matplotlib axes."
    for each in PLOTS:
        yield f"### {(name := each.__name__.replace('Plots', '.plot'))}"
        yield prose(each)
        yield from members(each, name)


def members(kind, owner=None):
    own = {name: each for name, each in vars(kind).items() if not name.startswith("_")}
    attributes = {name: prose(each) for name, each in own.items() if isinstance(each, property)}
    if dataclasses.is_dataclass(kind):
        attributes = entries(kind, "Attributes") | attributes
    rows = ([f"`{name}`", " ".join(text.split())] for name, text in attributes.items())
    yield table(["Attribute", "Holds"], rows)
    for name, each in own.items():
        if inspect.isfunction(each):
            yield f"#### {owner or kind.__name__}.{name}"
            yield from described(each, name)


def described(function, name):
    yield code(signature(function, name))
    yield prose(function)
    arguments = entries(function, "Args").items()
    rows = (["The rest" if name == "options" else f"`{name}`", text] for name, text in arguments)
    yield table(["Argument", "Meaning"], rows)


def signature(function, name):
    """Without the arguments' types, whose private aliases would say little here."""
    found = inspect.signature(function)
    bare = [x.replace(annotation=x.empty) for x in found.parameters.values() if x.name != "self"]
    text = f"{name}{inspect.Signature(bare)}".replace("'", '"')
    # Without modules, and without the quotes of an annotation that is text.
    returned = re.sub(r"\w+\.|'", "", inspect.formatannotation(found.return_annotation))
    if re.fullmatch(r"[A-Z]\w+|(list|dict)\[.*", returned) and returned != "None":
        text += f" -> {returned}"
    return fill(text, 80, subsequent_indent="    ", break_on_hyphens=False)


_SECTION = r"(?m)^({}):\n((?:    .*\n?)+)"


def prose(documented):
    """A docstring, less its sections."""
    text = re.sub(_SECTION.format(r"\w+"), "", inspect.getdoc(documented) or "")
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def entries(documented, section):
    """Each name in a section of a docstring, with its text."""
    found = re.search(_SECTION.format(section), inspect.getdoc(documented) or "")
    pairs = re.findall(r"(?m)^    (\w+): (.*(?:\n {8}.*)*)", found[2] if found else "")
    return {name: " ".join(text.split()) for name, text in pairs}


# The metrics

NEEDS = {"confidence": "probabilities or a confidence"}


def metrics():
    everyone = sorted(all_metrics(), key=lambda each: (each.needs != "labels", each.name))
    by_class = [each for each in everyone if Measure(each).per_class]
    yield "# All metrics"
    yield "[Which metric to use](../metrics.md) helps you choose, and explains the names."
    yield "## For each class"
    yield "Name a class, as in `recall[cat]`, or an average, as in `macro_recall`."
    yield metric_table(by_class)
    yield f"{named([each.name for each in by_class if not each.averages])} has no average."
    yield "## For the whole model"
    yield metric_table(each for each in everyone if each not in by_class)
    yield f"{named([each.name for each in everyone if each.also_by_class])} also take a class."
    yield "## For multi-label data"
    yield metric_table(OF_SETS.values())
    yield "## Other names"
    yield "These work wherever a metric is named, and are then the keys of the result."
    rows = (
        [f"`{each.name}`", f"`{'_'.join(filter(None, [each.average, each.metric]))}`"]
        for each in ALIASES.values()
    )
    yield table(["Name", "Stands for"], rows)


def metric_table(chosen):
    rows = (
        [
            f"`{each.name}`",
            each.meaning,
            "{:g} to {:g}".format(*each.range),
            each.better,
            NEEDS.get(each.needs, each.needs),
        ]
        for each in chosen
    )
    return table(["Name", "Meaning", "Range", "Better", "Needs"], rows)


# The findings

CATEGORIES = {
    "reading": "The input may be something else than it was taken for. While one of these "
    "warnings stands, no command makes a decision. Settle it with the option that it names, or "
    "pass `--accept CODE` if the input is meant so.",
    "input": "These say what was inferred about the input, or done to it. They stop nothing.",
    "interval": "These say why the intervals may not hold.",
    "result": "These say what the figures of a model, a comparison or a tuning hide.",
}


def findings():
    yield "# All findings"
    yield (
        "A finding is a `warning` or a `note`, and has a code and a category. A healthy model on a "
        "balanced test set gets no warning. `--accept CODE` silences any finding."
    )
    for category, about in CATEGORIES.items():
        yield f"## {category.capitalize()}"
        yield about
        rows = (
            [f"`{code}`", each.detected, each.matters, each.remedy]
            for code, each in sorted(FINDINGS.items())
            if each.category == category
        )
        yield table(["Code", "How it is detected", "Why it matters", "What to do"], rows)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
