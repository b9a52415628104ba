"""Parts of a frozen result that are worked out when first read, and then never change.

Most readers want one figure, so a result is built from these in place of finished values. Their
functions are named ones, not closures, so that results can be pickled.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Generic, TypeVar, overload

from classwise._metrics.registry import Measure

_Value = TypeVar("_Value")


class Later(Generic[_Value]):
    """The result of a call that is made at most once."""

    __slots__ = ("_make", "_value")

    def __init__(self, make: Callable[..., _Value], *arguments: Any) -> None:
        self._make: Callable[[], _Value] | None = partial(make, *arguments)

    def get(self) -> _Value:
        if (make := self._make) is not None:
            self._value = make()
            self._make = None
        return self._value


class Deferred(Generic[_Value]):
    """A dataclass field that takes a value or a `Later`, and always reads as the value."""

    def __init__(self, default: _Value | Later[_Value] | None = None) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, result: object, value: _Value | Later[_Value]) -> None:
        vars(result)[self._name] = value

    @overload
    def __get__(self, result: None, owner: type) -> Any: ...
    @overload
    def __get__(self, result: object, owner: type) -> _Value: ...
    def __get__(self, result: object, owner: type) -> Any:
        if result is None:
            return self._default
        value = vars(result)[self._name]
        return value.get() if type(value) is Later else value


class PerMeasure(Generic[_Value]):
    """A table with an entry for each measure. `make` fills in those that are not `known`."""

    def __init__(
        self,
        make: Callable[..., _Value],
        *arguments: Any,
        known: Mapping[str, _Value] | None = None,
    ) -> None:
        self._make, self._known = partial(make, *arguments), dict(known or {})

    def __call__(self, of: Measure) -> _Value:
        of = of.unaliased
        if of.name not in self._known:
            self._known[of.name] = self._make(of)
        return self._known[of.name]


def changed(result: _Value, **changes: Any) -> _Value:
    """As `dataclasses.replace`, which would read every deferred field."""
    twin, names = object.__new__(type(result)), vars(type(result))["__dataclass_fields__"]
    assert changes.keys() <= names.keys()
    vars(twin).update({name: vars(result)[name] for name in names}, **changes)
    return twin
