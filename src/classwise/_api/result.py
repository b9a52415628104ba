"""What every result offers: a text form, a document, a file and a notebook view."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, get_args

from classwise._api.doubtful import warn_if_doubtful
from classwise._api.kinds import Kind, StrPath
from classwise._common.files import as_path
from classwise._common.private import PrivateConstructor
from classwise._inputs.options import choice
from classwise._inputs.own_files import write_keeping_labels
from classwise._render.blocks import Display
from classwise._results.confusions import Normalize
from classwise._results.figures import Finding

if TYPE_CHECKING:
    from classwise._render.formats import TextFormat
    from classwise._render.views.base import Showable, View


_Shown = TypeVar("_Shown", bound="Showable")


class Result(Generic[_Shown], metaclass=PrivateConstructor):
    """What every kind of result offers."""

    __slots__ = ("_inputs", "_result")
    _kind: ClassVar[Kind]
    _view_type: ClassVar[type["View[Any]"]]

    def __init__(self, result: _Shown, inputs: tuple[Path, ...] = ()) -> None:
        self._result = result
        # The files that it was read from, which saving must not replace.
        self._inputs = inputs

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON data: None where undefined, and labels as strings."""
        document = self._result.document()
        warn_if_doubtful(self._input_findings())
        return document

    def to_text(
        self,
        *,
        all: bool = False,
        transpose: bool = False,
        normalize: Normalize | None = None,
        brief: bool = False,
    ) -> str:
        """What the command prints.

        Args:
            all: Show every class and metric, however long.
            transpose: Show predicted classes in the matrix's rows.
            normalize: Show the matrix as shares of each "actual" or "predicted" class, or of "all".
            brief: Show only the headline figures and the warnings.
        """
        return self._written("text", display_of(all, transpose, normalize, brief))

    def to_markdown(
        self,
        *,
        all: bool = False,
        transpose: bool = False,
        normalize: Normalize | None = None,
        brief: bool = False,
    ) -> str:
        """The same as `to_text`, in Markdown."""
        return self._written("markdown", display_of(all, transpose, normalize, brief))

    def to_latex(
        self,
        *,
        all: bool = False,
        transpose: bool = False,
        normalize: Normalize | None = None,
        brief: bool = False,
    ) -> str:
        """One LaTeX table, or with `all` every table, for booktabs. Options are as in `to_text`."""
        return self._written("latex", display_of(all, transpose, normalize, brief))

    def save(
        self,
        path: StrPath,
        *,
        all: bool = False,
        transpose: bool = False,
        normalize: Normalize | None = None,
        brief: bool = False,
    ) -> None:
        """Write a .html, .json, .md, .txt, .csv, .tex, .png, .svg or .pdf file.

        The extension of `path` chooses the format, and the file appears whole or not at all. The
        other arguments are as in `to_text`. With `all`, a page shows the broken rows' own columns.
        """
        target, display = as_path(path), display_of(all, transpose, normalize, brief)
        write_keeping_labels(target, self._file(target, display), self._inputs)
        if target.suffix.lower() in (".json", ".csv"):
            warn_if_doubtful(self._input_findings())

    def __repr__(self) -> str:
        return self.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        from classwise._render.html.pages import fragment

        return fragment(self._view(Display()))

    def _input_findings(self) -> tuple[Finding, ...]:
        """A result that is a decision has no doubt left about its input."""
        return ()

    def _written(self, format: "TextFormat", display: Display, *, colour: bool = False) -> str:
        from classwise._render.formats import FORMATS

        return FORMATS[format].write(self._view(replace(display, colour=colour)))

    def _file(self, path: Path, display: Display) -> bytes:
        from classwise._render.formats import PAGE, file_content

        view = self._view(display)
        if path.suffix.lower() == PAGE and (subject := view.subject()):
            subject.prepare()
        return file_content(view, path)

    def _findings_text(self, display: Display) -> str:
        from classwise._render.formats import findings_text

        return findings_text(self._view(display))

    def _view(self, display: Display) -> "View[_Shown]":
        self._result.prepare()
        return self._view_type(self._result, display)


def display_of(
    all: bool = False,
    transpose: bool = False,
    normalize: Normalize | None = None,
    brief: bool = False,
) -> Display:
    shares = None if normalize is None else choice("normalize", normalize, get_args(Normalize))
    return Display(all, transpose, shares, brief)
