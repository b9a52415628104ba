"""What every result offers: a text form, a document, a file and a notebook view."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_args

from classwise._common.files import as_path, write_whole
from classwise._inputs.options import choice
from classwise._render.blocks import Display
from classwise._results.confusions import Normalize

if TYPE_CHECKING:
    from classwise._render.formats import Result

_Result = TypeVar("_Result", bound="Result")
StrPath = str | os.PathLike[str]


class Presented(Generic[_Result]):
    __slots__ = ("_inputs", "_result")

    def __init__(self, result: _Result, inputs: tuple[Path, ...] = ()) -> None:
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


def display_of(all: bool, transpose: bool, normalize: Normalize | None) -> Display:
    shares = None if normalize is None else choice("normalize", normalize, get_args(Normalize))
    return Display(all, transpose, shares)
