"""What every result offers: a text form, a document, a file and a notebook view."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, get_args

from classwise._api.kinds import Kind, StrPath
from classwise._common.files import as_path, write_whole
from classwise._inputs.options import choice
from classwise._render.blocks import Display
from classwise._results.confusions import Normalize

if TYPE_CHECKING:
    from classwise._render.formats import Shown, TextFormat

_Shown = TypeVar("_Shown", bound="Shown")


class Result(Generic[_Shown]):
    __slots__ = ("_inputs", "_result")
    _kind: ClassVar[Kind]

    def __init__(self, result: _Shown, inputs: tuple[Path, ...] = ()) -> None:
        self._result = result
        # The files that it was read from, which saving must not replace.
        self._inputs = inputs

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON data: None where undefined, and labels as strings."""
        return self._result.document()

    def to_text(
        self, *, all: bool = False, transpose: bool = False, normalize: Normalize | None = None
    ) -> str:
        """What the command prints. `all` shows every class and metric."""
        from classwise._render.formats import written

        return written(self._result, "text", display_of(all, transpose, normalize))

    def to_markdown(
        self, *, all: bool = False, transpose: bool = False, normalize: Normalize | None = None
    ) -> str:
        """The same as `to_text`, in Markdown."""
        from classwise._render.formats import written

        return written(self._result, "markdown", display_of(all, transpose, normalize))

    def save(
        self,
        path: StrPath,
        *,
        all: bool = False,
        transpose: bool = False,
        normalize: Normalize | None = None,
    ) -> None:
        """Write a .html, .json, .md, .txt, .csv, .png, .svg or .pdf file, whole or not at all."""
        from classwise._render.formats import as_json, file_content

        target = as_path(path)
        if target.suffix.lower() == ".json":
            content = as_json(self.to_dict()).encode()
        else:
            content = file_content(self._result, target, display_of(all, transpose, normalize))
        write_whole(target, content, self._inputs)

    def __repr__(self) -> str:
        return self.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        from classwise._render.html.pages import fragment

        return fragment(self._result, Display())

    def _written(self, format: "TextFormat", display: Display, *, colour: bool = False) -> str:
        from classwise._render.formats import written

        return written(self._result, format, display, colour=colour)

    def _file(self, path: Path, display: Display) -> bytes:
        from classwise._render.formats import file_content

        return file_content(self._result, path, display)

    def _findings_text(self, display: Display) -> str:
        from classwise._render.formats import findings_text

        return findings_text(self._result, display)


def display_of(all: bool, transpose: bool, normalize: Normalize | None) -> Display:
    shares = None if normalize is None else choice("normalize", normalize, get_args(Normalize))
    return Display(all, transpose, shares)
