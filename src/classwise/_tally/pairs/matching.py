"""Give two models' rows the same class codes, and check that they are the same rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.labels import natural_order
from classwise._tally.classes import Classes
from classwise._tally.rows import LEFT_OUT, Pair, Rows
from classwise._tally.scores import Scores, Scoring


def united(first: Classes, second: Classes) -> Classes:
    if (first.leave_out, first.average_over) != (second.leave_out, second.average_over):
        raise InputError(
            f"The two were evaluated with different {option('leave_out')} or "
            f"{option('average_over')}, so their averages cannot be compared."
        )
    # The longer declared order leads. Between equals, being the baseline must not decide.
    first, second = sorted((first, second), key=lambda x: (-x.declared, x.names[: x.declared]))
    others = [label for label in second.labels if first.find(label) is None]
    rest = natural_order([*first.labels[first.declared :], *others])
    return replace(first, labels=(*first.labels[: first.declared], *rest))


@dataclass(frozen=True, eq=False)
class Recoding:
    """From one evaluation's class codes to those of the united classes."""

    # The last two entries serve "no answer" and LEFT_OUT.
    table: Ints

    @classmethod
    def of(cls, own: Classes, classes: Classes) -> "Recoding":
        codes = [*map(classes.code, own.labels), len(classes), LEFT_OUT]
        return cls(np.array(codes, np.min_scalar_type(-len(classes) - 1)))

    def scoring(self, own: Scoring | None) -> Scoring | None:
        return own and replace(own, classes=tuple(self.table[list(own.classes)].tolist()))

    def __call__(self, rows: Rows) -> Rows:
        scores = rows.scores
        if scores is not None:
            scores = Scores(scores.values, self.scoring(scores.scoring) or scores.scoring)
        actual, predicted = self.table[rows.actual], self.table[rows.predicted]
        return replace(rows, actual=actual, predicted=predicted, scores=scores, group=None)


@dataclass(frozen=True)
class Matcher:
    classes: Classes
    names: tuple[str, str]
    recodings: tuple[Recoding, Recoding]
    by_id: bool

    def pair(self, first: Rows, second: Rows, where: Callable[[int], str]) -> Pair:
        """Rows that line up and are recoded. `where` words a place among them."""
        is_kept = (first.actual != LEFT_OUT) & (second.actual != LEFT_OUT)
        (apart,) = (is_kept & (first.actual != second.actual)).nonzero()
        if len(apart):
            ours, theirs = (quoted(self.classes.names[x.actual[apart[0]]]) for x in (first, second))
            advice = f"If the rows are in another order, pair them with {option('id', 'NAME')}."
            raise InputError(
                f"The actual labels differ: {where(int(apart[0]))} is {ours} in {self.names[0]} "
                f"and {theirs} in {self.names[1]} ({counted(len(apart), 'row')} or more).\n"
                + ("Compare models on the same rows and the same truth." if self.by_id else advice)
            )
        if not is_kept.all():
            first, second = first[is_kept], second[is_kept]
        for role in ("count", "weight"):
            if not _are_alike(getattr(first.weights, role), getattr(second.weights, role), role):
                raise InputError(
                    f"{self.names[0]} and {self.names[1]} give the same rows different "
                    f"{role}s. Evaluate both with the same {option(role)}."
                )
        if not _group_alike(first.cluster, second.cluster):
            raise InputError(
                f"{self.names[0]} and {self.names[1]} put the same rows in different "
                f"clusters. Evaluate both with the same {option('cluster')}."
            )
        cluster = second.cluster if first.cluster is None else first.cluster
        shared = replace(second, weights=first.weights, cluster=cluster)
        return Pair(replace(first, cluster=cluster), shared)


def _group_alike(first: Ints | None, second: Ints | None) -> bool:
    """Whether two codings, where there are two, put the same rows together."""

    def decides(one: Ints, other: Ints) -> bool:
        table = np.zeros(int(one.max(initial=0)) + 1, other.dtype)
        table[one] = other
        return bool((table[one] == other).all())

    return first is None or second is None or (decides(first, second) and decides(second, first))


def _are_alike(first: Floats | None, second: Floats | None, role: str) -> bool:
    if first is None and second is None:
        return True
    ratio = np.atleast_1d((1 if first is None else first) / (1 if second is None else second))
    # The scale of weights means nothing.
    return bool(np.allclose(ratio, ratio[:1] if role == "weight" else 1))
