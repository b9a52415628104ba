"""One run of a command: its options, its inputs and where its result goes."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from classwise._api.evaluation import Evaluation
from classwise._api.pipeline import table_evaluation
from classwise._api.result import Result
from classwise._cli import lists
from classwise._cli.flags import only_value
from classwise._cli.progress import progress_bar
from classwise._cli.streams import is_terminal, print_aside, print_result
from classwise._common.errors import InputError
from classwise._common.files import as_path, check_target, paths_among, write_whole
from classwise._common.words import counted
from classwise._inputs.options import Options
from classwise._inputs.tables.readers import open_table
from classwise._render.blocks import Display
from classwise._render.formats import check_suffix

_LISTS = ("scores", "classes", "score_classes", "ignore", "leave_out")


class UnmetError(Exception):
    """A check failed or a target is out of reach: the only way to exit status 1."""


class Run:
    def __init__(self, files: Sequence[str | None], flags: Mapping[str, Any], models: int) -> None:
        """`files` are all that the command reads besides those in `flags`."""
        self._preds = _pred_of_each(flags["pred"] or [], models)
        parsed = {name: lists.items(flags[name]) for name in _LISTS}
        renames = {x: lists.pairs(x, flags[x], "OLD=NEW") for x in ("rename", "rename_pred")}
        metrics = lists.figures(flags["metrics"])
        self.options = Options.of({**flags, **parsed, **renames, "metrics": metrics, "pred": None})
        self.display = Display(flags["all"], flags["transpose"], flags["normalize"])
        self._format = flags["format"]
        self.printed = self.aside = ""
        arguments = [each for value in flags.values() if isinstance(value, list) for each in value]
        sources = [*files, flags["truth_file"], flags["rule"], *lists.list_files(arguments)]
        if sources.count("-") > 1:
            raise InputError("Standard input can be read only once, so only one file can be -.")
        if flags["truth_file"] == "-":
            # It serves every model, and can be read only once.
            self.options = replace(self.options, truth_file=open_table("-", self.options))
        self._inputs = paths_among(sources)
        self._outputs = [as_path(each) for each in flags["output"] or ()]
        for path in self._outputs:
            check_target(path, self._inputs)
            check_suffix(path)

    @property
    def writes_a_page(self) -> bool:
        return any(path.suffix.lower() == ".html" for path in self._outputs)

    def check_target(self, path: Path) -> None:
        """For a file that the command writes besides its outputs."""
        check_target(path, self._inputs)
        if path.resolve() in map(Path.resolve, self._outputs):
            raise InputError(f"{path} is also an --output. Give each file a name of its own.")

    def evaluate(
        self, file: str, *, model: int = 0, with_ids: bool = True, **changes: Any
    ) -> Evaluation:
        """`model` is the file's place among the models, as the usage line has them."""
        options = replace(self.options, pred=self._preds[model], **changes)
        return table_evaluation(file, options, with_ids=with_ids)

    def show(
        self,
        result: Result[Any],
        *,
        focus: int | None = None,
        also: Mapping[Path, bytes] | None = None,
    ) -> None:
        """Everything is made before anything is written, so that a refusal leaves nothing."""
        display = replace(self.display, focus=focus)
        colour = (
            is_terminal(sys.stdout)
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb"
        )
        text = result._written(self._format, display, colour=colour)
        files = {path: result._file(path, display) for path in self._outputs}
        for path, content in {**files, **(also or {})}.items():
            write_whole(path, content, self._inputs)
        self.printed = text
        # CSV has no place for findings, and figures must not go out without them.
        self.aside = result._findings_text(display) if self._format == "csv" else ""


def _pred_of_each(columns: list[str], models: int) -> Sequence[str | None]:
    if len(columns) == models:
        return columns
    if models > 1 and len(set(columns)) > 1:
        raise InputError(
            f"--pred was given {len(columns)} times for {counted(models, 'file')}. Give it once "
            "for all of them, or once for each, in order."
        )
    return [only_value("--pred", columns)] * models


@contextmanager
def running(
    files: Sequence[str | None], flags: Mapping[str, Any], *, models: int = 1
) -> Iterator[Run]:
    """The result is printed once the progress bar is gone."""
    run = Run(files, flags, models)
    with progress_bar():
        yield run
    print_aside(run.aside)
    print_result(run.printed)
