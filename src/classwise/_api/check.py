"""The result of a release gate."""

from classwise._api.kinds import Kind, declare
from classwise._api.result import Result
from classwise._results.gate import Condition, Gate


class Check(Result[Gate]):
    """Whether every condition is met. It is true when they are, so `assert check, check` works."""

    __module__ = "classwise"
    __slots__ = ()
    _kind = declare(Kind("check", lambda document: Check(Gate.stored(document)), view="check"))

    @property
    def passed(self) -> bool:
        """Whether every condition is met."""
        return self._result.passed

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """Each `Condition` that was tested, with its outcome."""
        return self._result.conditions

    def __bool__(self) -> bool:
        return self.passed
