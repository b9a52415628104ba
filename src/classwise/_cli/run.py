"""One run of a command: its options, its inputs and where its result goes."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from classwise._api.evaluation import Evaluation
from classwise._api.pipeline import read_if_file, with_rule_read
from classwise._api.result import Result
from classwise._api.several import Model, ModelSource, models_of
from classwise._cli.each_file import preds_for_each, scores_for_each, values_for_each
from classwise._cli.flags import Flag, among, declared_in, only_value
from classwise._cli.progress import Progress
from classwise._cli.streams import is_terminal
from classwise._common.errors import InputError, csv_line
from classwise._common.files import as_path, check_target, paths_among
from classwise._common.words import listed, quoted, visible
from classwise._inputs.costs import with_costs_read
from classwise._inputs.options import (
    COLUMN,
    DETAILING,
    MEASURING,
    MODEL_FILE,
    NAMES,
    OUTPUT_FILE,
    SWITCH,
    TESTING,
    Option,
    Options,
    as_list,
    one_of,
)
from classwise._inputs.own_files import write_keeping_labels
from classwise._inputs.tables.readers import open_table
from classwise._render.blocks import HOLDS_ROWS, Display
from classwise._render.csv_text import visible_lines
from classwise._render.formats import SUFFIXES, TextFormat, check_suffix
from classwise._results.confusions import Normalize
from classwise._results.figures import reading_warnings

if TYPE_CHECKING:
    import polars as pl

    from classwise._api.comparison import Comparison

ModelFile = Annotated[str, Option(MODEL_FILE, "The predictions; - is standard input.")]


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
            essential=True,
        ),
    ] = ()
    all: Annotated[bool, Option(SWITCH, "Show everything, however long.", "Output")] = False
    brief: Annotated[
        bool,
        Option(
            SWITCH,
            "Print only the headline figures and the warnings. Saved files stay whole.",
            "Output",
            MEASURING | {"slices", "monitor"},
        ),
    ] = False
    # The page of every result that has figures ends with a model's matrix.
    transpose: Annotated[
        bool,
        Option(SWITCH, "Show predicted classes in the matrix's rows.", "Output", DETAILING),
    ] = False
    normalize: Annotated[
        Normalize | None,
        Option(one_of(Normalize, "OVER"), "Show the matrix as shares.", "Output", DETAILING),
    ] = None


@dataclass(frozen=True)
class Choice:
    """Which models to take, of several in one file."""

    model: Annotated[
        str | None,
        Option(COLUMN, "The column that says which model a row belongs to.", "Models", TESTING),
    ] = None
    only: Annotated[
        Sequence[str], Option(NAMES, "The models to take, in order.", "Models", TESTING)
    ] = ()


# The --output of the commands that write rows, not a result.
ROWS_OUTPUT = Option(
    OUTPUT_FILE,
    "Save the rows as .csv, .jsonl or .parquet. Else CSV is printed.",
    "Output",
    essential=True,
)
_OUTPUT_FLAGS, _CHOICE_FLAGS = declared_in(Output), declared_in(Choice)
SHARED_FLAGS = [*declared_in(Options), *_CHOICE_FLAGS, *_OUTPUT_FLAGS]


class UnmetError(Exception):
    """A check failed, a target is out of reach or there is an alarm: the only way to status 1."""


class Run:
    def __init__(self, flags: Sequence[Flag], typed: Mapping[str, Any]) -> None:
        """`flags` are those that were given, and `typed` has their arguments."""
        self.values = {each.name: each.parsed(typed[each.name]) for each in flags}
        self._typed = [(each, typed[each.name]) for each in flags]
        self.output = Output(**among([x for x in flags if x in _OUTPUT_FLAGS], self.values))
        self.printed = self.aside = ""
        # Further output, which may be too long to hold in memory.
        self.streamed: Iterable[str] = ()
        self.is_met = True

        def files(role: str) -> list[str]:
            named = (self.values[each.name] for each in flags if each.option.value.file == role)
            return [file for value in named for file in as_list(value)]

        models = files("model")
        self._choice = Choice(**among(_CHOICE_FLAGS, self.values))
        self._preds = preds_for_each(self.values.get("pred", []), len(models))
        # For each option that differs between the files, its values in their order.
        self._each = values_for_each(self.values, typed, len(models))
        shared = self.values | dict.fromkeys(("pred", *self._each))
        if kinds := shared.get("score_kind"):
            shared["score_kind"] = only_value("--score-kind", kinds)
        self.options = Options.of(shared)
        for name, own in self._each.items():
            for value in own:
                Options.of(shared | {name: value})
        if "scores" in self.values and len(models) > 1:
            first = replace(self.options, **{name: own[0] for name, own in self._each.items()})
            if (own := scores_for_each(typed["scores"], models, first))[0] != first.scores:
                self._each["scores"] = own
        lists = [file for each in flags for file in each.list_files(typed[each.name])]
        sources = [*models, *files("input"), *lists]
        if sources.count("-") > 1:
            raise InputError("Standard input can be read only once, so only one file can be -.")
        # The progress line would be drawn over rows that are being typed in.
        self.progress = Progress(is_wanted=not ("-" in sources and is_terminal(sys.stdin)))
        self._inputs = paths_among(sources)
        self._outputs = [as_path(each) for each in self.output.output]
        self._check_targets([as_path(each) for each in files("output")])
        self.options = with_costs_read(self.options)
        if self.values.get("truth_file") == "-":
            # The truth file serves every model, and can be read only once.
            self.options = replace(self.options, truth_file=open_table("-", self.options))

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
    def _feeds_a_program(self) -> bool:
        suffixes = {path.suffix.lower() for path in self._outputs}
        return self.output.format == "json" or bool(suffixes & {".json", ".csv"})

    @property
    def writes_a_page(self) -> bool:
        return any(path.suffix.lower() == ".html" for path in self._outputs)

    def models(self, files: Mapping[int, str], **changes: Any) -> list[Model]:
        """Return the models in the files, which are keyed by their order in the command."""
        options = with_rule_read(replace(self.options, **changes))
        sources = [
            ModelSource(
                file,
                replace(options, **{name: own[at] for name, own in self._each.items()}),
                self._preds[at],
            )
            for at, file in files.items()
        ]
        return models_of(sources, self._choice.model, self._choice.only)

    def models_after(self, baseline: str | None, file: str) -> list[Model]:
        """Return the models of a command that takes --baseline, with any baseline first."""
        if baseline is None:
            models = self.models({0: file})
            if len(models) == 1 and "baseline_rule" in self.values:
                raise InputError("--baseline-rule needs a baseline: pass --baseline FILE.")
            return models
        models = self.models({1: baseline, 0: file})
        # Each file must give just one, or a model could be taken for the other side's.
        if [each.source.given for each in models] != [baseline, file]:
            raise InputError(
                "With --baseline, each of the two files must give one model. Choose it with --only "
                "NAME. Where one file holds both, leave out --baseline and pass "
                "--only BASELINE,CANDIDATE."
            )
        return models

    def evaluate(
        self, file: str, *, model: int = 0, with_ids: bool = True, **changes: Any
    ) -> Evaluation:
        """`model` is the file's place among the models, as the command declares them."""
        return only_model(self.models({model: file}, **changes)).evaluation(with_ids=with_ids)

    def evaluations(self, models: Sequence[Model]) -> list[Evaluation]:
        """Evaluate models to be compared. Any of them may be a saved report or a single run."""
        found = [each.evaluation(may_be_saved=True, may_be_single=True) for each in models]
        if (self.options.run or self.options.run_per_file) and not any(x.runs for x in found):
            # No model has runs, so this raises the error that says what is missing.
            models[0].evaluation()
        self.progress.step("Comparing")
        return found

    def compare(
        self,
        models: Sequence[Model],
        *,
        unpaired: bool = False,
        tolerance: float | None = None,
        decides: bool = True,
    ) -> "Comparison":
        """Compare the models with the first, which is the baseline."""
        from classwise._api.compare import comparison_of

        rule = read_if_file(self.values.get("baseline_rule"))
        models = [replace(models[0], options=replace(models[0].options, rule=rule)), *models[1:]]
        if "threshold" not in self._each and (rule is None) != (self.options.rule is None):
            # A single threshold is for the side that has no rule.
            models = [
                replace(x, options=replace(x.options, threshold=None)) if x.options.rule else x
                for x in models
            ]
        is_named = any(each.own_name for each in models)
        return comparison_of(
            self.evaluations(models),
            [each.name if is_named else None for each in models],
            # The command's level and metrics override those of a saved baseline.
            level=self.options.level,
            metrics=self.options.metrics,
            unpaired=unpaired,
            tolerance=tolerance,
            accept=self.options.accept,
            decides=decides,
        )

    def one_models_options(self) -> Options:
        """Return the options for a command that reads one file without evaluating it."""
        return replace(self.options, pred=only_value("--pred", list(self._preds[0])))

    def write_rows(
        self, frames: "Iterable[pl.DataFrame]", output: str | None, *, for_people: bool = False
    ) -> None:
        """Write all the rows or none, to a file or as CSV to standard output."""
        from classwise._render.row_files import as_csv_text, guarded, save_rows

        frames = map(guarded, frames) if for_people and is_csv(output) else frames
        if output is None:
            text = as_csv_text(frames)
            self.streamed = map(visible_lines, text) if is_terminal(sys.stdout) else text
        else:
            save_rows(frames, as_path(output), self._inputs)

    def show(
        self,
        result: Result[Any],
        *,
        focus: int | None = None,
        also: Mapping[Path, bytes] | None = None,
        is_met: bool = True,
        has_intervals: bool = True,
        errors_of: Sequence[str] = (),
        only: Sequence[str] = (),
    ) -> None:
        """Everything is made before anything is written, so that a refusal leaves nothing.

        `errors_of` is the file, and any baseline, whose rows the result may offer to list.
        """
        asked: dict[str, Any] = vars(self.output) | {
            "focus": focus,
            "is_saved": bool(self._outputs),
        }
        asked["errors_command"] = self._errors_command(errors_of, only)
        display = Display(**{x.name: asked[x.name] for x in fields(Display) if x.name in asked})
        colour = (
            is_terminal(sys.stdout)
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb"
        )
        self.progress.step("Working out intervals" if has_intervals else "Writing")
        text = result._written(self.output.format, display, colour=colour)
        self.progress.step("Writing")
        files = {path: result._file(path, replace(display, brief=False)) for path in self._outputs}
        for path, content in {**files, **(also or {})}.items():
            write_keeping_labels(path, content, self._inputs)
        self.printed, self.is_met = text, is_met
        # CSV has no place for findings, and figures must not go out without them.
        self.aside = result._findings_text(display) if self.output.format == "csv" else ""
        if self.output.format != "csv" and self._feeds_a_program:
            doubts = reading_warnings(result._input_findings())
            self.aside += "".join(f"warning: {visible(each.text)}\n" for each in doubts)
        self.aside += "".join(
            f"{path} holds the broken rows with their own columns. Without --all it has only their "
            "ids and labels.\n"
            for path, content in files.items()
            if display.all and HOLDS_ROWS.encode() in content
        )

    def _errors_command(self, files: Sequence[str], only: Sequence[str]) -> list[str]:
        """Build the `errors` command, with those of the typed options that it also takes."""
        words = ["classwise", "errors", *files[:1]]
        words += ["--baseline", files[1]] if files[1:] else []
        for flag, typed in self._typed:
            is_shared = flag in SHARED_FLAGS and "errors" in flag.option.commands
            is_shared = is_shared or flag.name == "baseline_rule"
            if not is_shared or flag in _OUTPUT_FLAGS or (only and flag.name == "only"):
                continue
            # `compare` names the baseline first, and `errors` last.
            is_turned = files[1:] and flag.name in ("pred", *self._each)
            for value in as_list(typed)[:: -1 if is_turned else 1]:
                words += [flag.spelling] if value is True else [flag.spelling, str(value)]
        return words + (["--only", csv_line(only)] if only else []) if files else []


def is_csv(output: str | None) -> bool:
    return output is None or output.lower().endswith(".csv")


def only_model(models: Sequence[Model], *, other_way: str = "") -> Model:
    if len(models) > 1:
        raise InputError(
            f"This takes one model, and --model or --pred gives {len(models)}: "
            f"{listed([quoted(each.name) for each in models])}.\nChoose one with --only NAME, "
            f"{other_way or 'or see them side by side with classwise rank'}."
        )
    return models[0]
