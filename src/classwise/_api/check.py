"""The result of a release gate."""

from classwise._api.kinds import Kind, declare
from classwise._api.result import Result
from classwise._render.views.check import CheckView
from classwise._results.gate import Condition, Gate, Outcome


class Check(Result[Gate]):
    """Whether every condition is met. It is true when they are, so `assert check, check` works."""

    __module__ = "classwise"
    __slots__ = ()
    _view_type = CheckView
    _kind = declare(Kind("check", lambda document: Check(Gate.stored(document))))

    @property
    def outcome(self) -> Outcome:
        """One of "passed", "failed" and, when the rows cannot tell, "inconclusive"."""
        return self._result.outcome

    @property
    def passed(self) -> bool:
        """Whether every condition is met. An inconclusive check has not passed."""
        return self._result.passed

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """Each `Condition` that was tested, with its outcome."""
        return self._result.conditions

    def __bool__(self) -> bool:
        return self.passed
