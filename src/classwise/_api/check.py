"""The result of a release gate."""

from classwise._api.result import Presented
from classwise._results.gate import Condition, Gate


class Check(Presented[Gate]):
    """Whether every condition is met. It is true when they are, so `assert check, check` works."""

    __module__ = "classwise"
    __slots__ = ()

    @property
    def passed(self) -> bool:
        return self._result.passed

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self._result.conditions

    def __bool__(self) -> bool:
        return self.passed
