"""One run of a command: its options, its inputs and where its result goes."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from classwise._api.evaluation import Evaluation
from classwise._api.reporting import table_evaluation
from classwise._cli import lists
from classwise._cli.progress import progress_bar
from classwise._common.errors import InputError
from classwise._common.files import check_target, paths_among, write_whole
from classwise._inputs.options import Options
from classwise._inputs.tables.opening import open_table
from classwise._render.blocks import Display
from classwise._render.formats import Result, check_suffix, file_content, findings_text, written

_LISTS = ("scores", "classes", "score_classes", "ignore", "leave_out")


class Run:
    def __init__(self, files: Sequence[str | None], flags: Mapping[str, Any]) -> None:
        """`files` are all that the command reads besides those in `flags`."""
        parsed = {name: lists.items(flags[name]) for name in _LISTS}
        renames = {x: lists.pairs(x, flags[x], "OLD=NEW") for x in ("rename", "rename_pred")}
        metrics = lists.figures(flags["metrics"])
        self.options = Options.of({**flags, **parsed, **renames, "metrics": metrics})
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
        self._outputs = [Path(each).expanduser() for each in flags["output"] or ()]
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

    def evaluate(self, file: str, *, with_ids: bool = True, **changes: Any) -> Evaluation:
        return table_evaluation(file, replace(self.options, **changes), with_ids=with_ids)

    def show(
        self, result: Result, *, focus: int | None = None, also: Mapping[Path, bytes] | None = None
    ) -> None:
        """Everything is made before anything is written, so that a refusal leaves nothing."""
        display = replace(self.display, focus=focus)
        colour = (
            sys.stdout.isatty()
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb"
        )
        text = written(result, self._format, display, colour=colour)
        files = {path: file_content(result, path, display) for path in self._outputs}
        for path, content in {**files, **(also or {})}.items():
            write_whole(path, content, self._inputs)
        self.printed = text
        # CSV has no place for findings, and figures must not go out without them.
        self.aside = findings_text(result, display) if self._format == "csv" else ""


@contextmanager
def running(files: Sequence[str | None], flags: Mapping[str, Any]) -> Iterator[Run]:
    """The result is printed once the progress bar is gone."""
    run = Run(files, flags)
    with progress_bar():
        yield run
    _print_to(sys.stderr, run.aside)
    _print_to(sys.stdout, run.printed)


def _print_to(stream: TextIO, text: str) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:
        # The reader has seen enough. The exit status still tells how the command went.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
