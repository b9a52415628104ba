"""From a key such as `"macro_f1"`, `"recall[cat]"` or `("recall", "cat")` to a figure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from classwise._common.errors import InputError
from classwise._common.words import listed, quoted, suggestion
from classwise._inputs.labels import text_of
from classwise._metrics.catalogue import check_form, figure, measure
from classwise._metrics.label_sets import refuse_misfit
from classwise._metrics.registry import Measure
from classwise._tally.labels.classes import Classes

if TYPE_CHECKING:
    import polars as pl

Key = str | tuple[str, object]
_Part = TypeVar("_Part")


def located(key: Key, classes: Classes, positive: str | None = None) -> tuple[Measure, int]:
    """The measure, and the class's code or else 0."""
    match key:
        case (name, label) if isinstance(name, str):
            found = measure(name).for_classes
            check_form(found, has_class=True)
            refuse_misfit(found, classes)
            return found, classes.code(label)
        case str():
            found, label = figure(key, positive)
            refuse_misfit(found, classes)
            return found, 0 if label is None else classes.code(label)
    raise InputError('Look up a figure as r["macro_f1"], r["recall[cat]"] or r["recall", "cat"].')


def class_table(
    classes: Classes,
    counts: Mapping[str, Any],
    measures: Sequence[Measure],
    columns: Callable[[Measure], Mapping[str, Any]],
) -> "pl.DataFrame":
    """One row for each class. `columns` gives a measure's columns by their suffixes."""
    import polars as pl

    is_uniform = len(set(map(type, classes.labels))) == 1
    figures = {m.name + suffix: column for m in measures for suffix, column in columns(m).items()}
    return pl.DataFrame(
        {"class": classes.labels if is_uniform else classes.names, **counts, **figures}
    )


def figure_keys(measures: Sequence[Measure], classes: Classes) -> list[str]:
    overall = [each.name for each in measures if not each.per_class]
    return overall + [
        f"{m.name}[{name}]" for m in measures if m.per_class for name in classes.names
    ]


def finds(look_up: Callable[[Any], object], key: object) -> bool:
    try:
        look_up(key)
    except InputError:
        return False
    return True


class ByText(Mapping[str, _Part]):
    """Groups or runs, which answer to any key with their text form."""

    def __init__(self, groups: Mapping[str, _Part], noun: str = "group") -> None:
        self._groups, self._noun = groups, noun

    def __getitem__(self, key: object) -> _Part:
        name = text_of(key)
        if name not in self._groups:
            raise KeyError(f"There is no {self._noun} {quoted(name)}.{suggestion(name, self)}")
        return self._groups[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        return f"<{self._noun}s {listed([quoted(name) for name in self], 12)}>"
