"""A view without the folders of its files, for a page or a picture that will be sent on."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from pathlib import PurePath
from typing import Any, TypeVar

from classwise._common.files import shortest_names
from classwise._common.words import shorten
from classwise._render.blocks import Block
from classwise._render.cells import Term
from classwise._render.html.parts import ClassPanel, ClassPanels, Folded, Linked, Tile, Tiles
from classwise._render.sections import Heading
from classwise._render.views.base import ShownModel, View
from classwise._results.figures import Finding

_Part = TypeVar("_Part")
_FILES = ("source", "truth_file", "rule_file")
# These parts may name a file. Classes, figures, matrices and charts do not.
_WORDY = Block | Finding | Term | Heading | Folded | Linked | Tiles | Tile


def without_folders(view: View[Any]) -> View[Any]:
    """The view, with a display that knows what to call each file."""
    names = _short_names(view.models())
    if not names:
        return view
    # A finding may hold a long path cut short. If two are cut alike, it names neither file.
    cut = [shorten(path) for path in names]
    for short, name in zip(cut, list(names.values()), strict=True):
        end = PurePath("…" + short.rpartition("…")[2]).name
        names.setdefault(short, name if cut.count(short) == 1 else end)
    longest_first = sorted(names, key=len, reverse=True)
    paths = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, longest_first))})")

    def short_paths(text: str) -> str:
        return paths.sub(lambda path: names[path[0]], text)

    return replace(view, display=replace(view.display, short_paths=short_paths))


def with_short_paths(parts: Iterable[_Part], short_paths: Callable[[str], str]) -> list[_Part]:
    def short(part: Any) -> Any:
        match part:
            case str():
                return short_paths(part)
            case list() | tuple():
                return list(map(short, part))
            case ClassPanels():
                return replace(part, panels=short(part.panels))
            case ClassPanel():
                return replace(part, notices=short(part.notices))
        if not isinstance(part, _WORDY):
            return part
        return replace(part, **{x.name: short(getattr(part, x.name)) for x in fields(part)})

    return list(parts if short_paths is str else map(short, parts))


def _short_names(models: Sequence[ShownModel]) -> dict[str, str]:
    """Map each path that has a folder to the name to show for it."""
    paths = [path for each in models for key in _FILES if (path := getattr(each.settings, key))]
    names = {path: PurePath(path).name or path for path in paths}
    sources = [each.name for each in models if each.name and each.name == each.settings.source]
    names |= zip(sources, shortest_names(sources) if sources else (), strict=True)
    shown = [names.get(each.name or "", each.name) for each in models]
    for (_, name, role), short in zip(models, shown, strict=True):
        # A file whose name was given to another model is told apart by its role.
        if name in names and shown.count(short) > 1 and short != name:
            names[name] = f"{short} ({role})"
    return {path: name for path, name in names.items() if path != name}
