"""One run of a command: its options, its inputs and where its result goes."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

from classwise._api.evaluation import Evaluation
from classwise._api.result import Result
from classwise._api.runs import evaluated_or_loaded, source_evaluation
from classwise._cli.flags import Flag, among, declared_in, only_value
from classwise._cli.streams import is_terminal
from classwise._common.errors import InputError
from classwise._common.files import as_path, check_target, paths_among, write_whole
from classwise._common.words import counted, listed
from classwise._inputs.options import (
    MEASURING,
    OUTPUT_FILE,
    READING,
    SWITCH,
    Option,
    Options,
    as_list,
    one_of,
)
from classwise._inputs.tables.readers import open_table
from classwise._render.blocks import Display
from classwise._render.formats import SUFFIXES, TextFormat, check_suffix
from classwise._results.confusions import Normalize


@dataclass(frozen=True)
class Output:
    """How a result is shown. An option here sets the field of `Display` that has its name."""

    format: Annotated[
        TextFormat, Option(one_of(TextFormat, "FORMAT"), "What to print.", "Output")
    ] = "text"
    output: Annotated[
        Sequence[str],
        Option(
            replace(OUTPUT_FILE, form="texts"),
            f"Also save the result to a file. Its extension is {listed(SUFFIXES, 20, 'or')}.",
            "Output",
            READING,
            essential=True,
        ),
    ] = ()
    all: Annotated[bool, Option(SWITCH, "Show everything, however long.", "Output")] = False
    brief: Annotated[
        bool,
        Option(SWITCH, "Show only the headline figures and the warnings.", "Output", MEASURING),
    ] = False
    # The page of every result that has figures ends with a model's matrix.
    transpose: Annotated[
        bool,
        Option(SWITCH, "Show predicted classes in the matrix's rows.", "Output", MEASURING),
    ] = False
    normalize: Annotated[
        Normalize | None,
        Option(one_of(Normalize, "OVER"), "Show the matrix as shares.", "Output", MEASURING),
    ] = None


_OUTPUT_FLAGS = declared_in(Output)
SHARED_FLAGS = [*declared_in(Options), *_OUTPUT_FLAGS]


class UnmetError(Exception):
    """A check failed or a target is out of reach: the only way to exit status 1."""


class Run:
    def __init__(self, flags: Sequence[Flag], typed: Mapping[str, Any]) -> None:
        """`flags` are those that were given, and `typed` has their arguments."""
        self.values = {each.name: each.parsed(typed[each.name]) for each in flags}
        self.output = Output(**among(_OUTPUT_FLAGS, self.values))
        self.printed = self.aside = ""
        self.is_met = True

        def files(role: str) -> list[str]:
            named = (self.values[each.name] for each in flags if each.option.value.file == role)
            return [file for value in named for file in as_list(value)]

        models = files("model")
        per_model = {
            each.name: _for_each(each.spelling, typed[each.name], len(models))
            for each in flags
            if each.option.value.form == "each"
        }
        self._options = [
            Options.of(self.values | {name: values[at] for name, values in per_model.items()})
            for at in range(len(models))
        ]
        lists = [file for each in flags for file in each.list_files(typed[each.name])]
        sources = [*models, *files("input"), *lists]
        if sources.count("-") > 1:
            raise InputError("Standard input can be read only once, so only one file can be -.")
        self._inputs = paths_among(sources)
        self._outputs = [as_path(each) for each in self.output.output]
        self._check_targets([as_path(each) for each in files("output")])
        if self.values.get("truth_file") == "-":
            # It serves every model, and can be read only once.
            truth = open_table("-", self._options[0])
            self._options = [replace(each, truth_file=truth) for each in self._options]

    def _check_targets(self, targets: Sequence[Path]) -> None:
        for path in targets:
            check_target(path, self._inputs)
        for path in self._outputs:
            check_suffix(path)
        resolved, outputs = ([*map(Path.resolve, paths)] for paths in (targets, self._outputs))
        for path, real in zip(targets, resolved, strict=True):
            if 0 < outputs.count(real) < resolved.count(real):
                raise InputError(f"{path} is also an --output. Give each file a name of its own.")

    @property
    def numbers(self) -> dict[str, Any]:
        """What a comparison takes from the command, rather than from a baseline that was saved."""
        return {"level": self._options[0].level, "metrics": self._options[0].metrics}

    @property
    def writes_a_page(self) -> bool:
        return any(path.suffix.lower() == ".html" for path in self._outputs)

    def evaluate(
        self, file: str, *, model: int = 0, with_ids: bool = True, **changes: Any
    ) -> Evaluation:
        """`model` is the file's place among the models, as the command declares them."""
        return source_evaluation(file, replace(self._options[model], **changes), with_ids=with_ids)

    def sides(self, files: Mapping[int, str], baseline: int) -> dict[int, Evaluation]:
        """The models of a comparison, by their places. One may be a saved report or one run."""
        # A rule belongs to the new model.
        options = {
            at: replace(x, rule=None) if at == baseline else x for at, x in enumerate(self._options)
        }
        found = {
            at: evaluated_or_loaded(x, options[at], may_be_single=True) for at, x in files.items()
        }
        asked = options[baseline]
        if (asked.run or asked.run_per_file) and not any(each.runs for each in found.values()):
            # This says what is missing.
            source_evaluation(files[baseline], asked)
        return found

    def show(
        self,
        result: Result[Any],
        *,
        focus: int | None = None,
        also: Mapping[Path, bytes] | None = None,
        is_met: bool = True,
    ) -> None:
        """Everything is made before anything is written, so that a refusal leaves nothing."""
        asked: dict[str, Any] = vars(self.output) | {"focus": focus}
        display = Display(**{x.name: asked[x.name] for x in fields(Display) if x.name in asked})
        colour = (
            is_terminal(sys.stdout)
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb"
        )
        text = result._written(self.output.format, display, colour=colour)
        files = {path: result._file(path, display) for path in self._outputs}
        for path, content in {**files, **(also or {})}.items():
            write_whole(path, content, self._inputs)
        self.printed, self.is_met = text, is_met
        # CSV has no place for findings, and figures must not go out without them.
        self.aside = result._findings_text(display) if self.output.format == "csv" else ""


def _for_each(flag: str, values: list[str], models: int) -> Sequence[str | None]:
    if len(values) == models:
        return values
    if models > 1 and len(set(values)) > 1:
        raise InputError(
            f"{flag} was given {len(values)} times for {counted(models, 'file')}. Give it once "
            "for all of them, or once for each, in order."
        )
    return [only_value(flag, values)] * models
