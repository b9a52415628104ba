"""A command's help as plain text: one screen for `-h`, and every option by task for `--help`."""

from collections.abc import Iterable, Sequence
from textwrap import fill
from typing import get_args

from classwise._cli.flags import Flag
from classwise._common.words import listed
from classwise._inputs.options import Panel

_WIDTH = 79
_INDENT = 28


def short_help(name: str, about: str, flags: Sequence[Flag]) -> str:
    question, *_, examples = about.split("\n\n")
    options = [each for each in flags if not each.is_positional]
    rows = [
        _row(each, each.option.help.partition(". ")[0].removesuffix(".") + ".")
        for each in options
        if each.option.essential
    ]
    more = f"classwise {name} --help shows all {len(options)} options, by task."
    return _page(usage(name, flags), question, examples, _section("Options", rows), more)


def long_help(name: str, about: str, flags: Sequence[Flag]) -> str:
    *paragraphs, examples = about.split("\n\n")
    panels: dict[str, list[str]] = {title: [] for title in ("Arguments", *get_args(Panel))}
    for each in flags:
        title = "Arguments" if each.is_positional else each.option.panel
        panels[title].append(_row(each, explanation(each)))
    return _page(
        usage(name, flags),
        *(fill(each, _WIDTH, break_on_hyphens=False) for each in paragraphs),
        examples,
        *(_section(title, rows) for title, rows in panels.items() if rows),
        f"classwise {name} -h shows only what most people need.",
    )


def usage(name: str, flags: Iterable[Flag]) -> str:
    arguments = " ".join(each.option.value.metavar for each in flags if each.is_positional)
    return f"Usage: classwise {name} [OPTIONS] {arguments}"


def term(flag: Flag) -> str:
    metavar = flag.option.value.metavar
    return metavar if flag.is_positional else f"{flag.spelling} {metavar}"


def explanation(flag: Flag) -> str:
    return flag.option.help + _default(flag)


def _default(flag: Flag) -> str:
    """The words that an option takes, and its default where that says something."""
    if words := get_args(flag.option.value.type):
        marked = [f"{word} (the default)" if word == flag.default else word for word in words]
        return f" One of {listed(marked, len(marked), 'or')}."
    return f" The default is {flag.default}." if type(flag.default) is float else ""


def _row(flag: Flag, text: str) -> str:
    return fill(
        text,
        _WIDTH,
        initial_indent=f"  {term(flag)}  ".ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_on_hyphens=False,
    )


def _section(title: str, rows: Iterable[str]) -> str:
    return "\n".join([f"{title}:", *rows])


def _page(*parts: str) -> str:
    return "\n\n".join(parts)
