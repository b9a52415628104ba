"""Rank many models, and the result of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from classwise._api.arguments import Names, TableLike
from classwise._api.compare import model_names
from classwise._api.doubtful import accepted_codes, refuse_doubtful_models
from classwise._api.evaluation import Evaluation
from classwise._api.kinds import Kind, declare
from classwise._api.lookup import Key, located
from classwise._api.restating import under_costs
from classwise._api.result import Result
from classwise._common.errors import InputError, option
from classwise._common.files import paths_among
from classwise._common.words import quoted
from classwise._compute.comparing import as_rivals, compared, judged, with_absent_rows
from classwise._compute.findings.comparisons import (
    about_absent_rows,
    about_pairing,
    ranking_findings,
)
from classwise._compute.ranking import ranked
from classwise._compute.recoding import all_classes
from classwise._inputs.options import Missing, Options, as_list
from classwise._metrics.catalogue import measure
from classwise._render.views.ranking import RankingView
from classwise._results.comparison import PairComparison
from classwise._results.figures import Finding
from classwise._results.ranking import Leaderboard
from classwise._results.report import ranking_figure, shared_positive

if TYPE_CHECKING:
    import polars as pl

    from classwise._api.plots import RankingPlots


class Ranking(Result[Leaderboard]):
    """Models in the order of one figure. Print it for the leaderboard."""

    __module__ = "classwise"
    __slots__ = ()
    _view_type = RankingView
    _kind = declare(Kind("ranking", lambda document: Ranking(Leaderboard.stored(document))))

    @property
    def metric(self) -> str:
        """The figure by which the models are ordered."""
        return self._result.metric

    @property
    def may_be_best(self) -> list[str]:
        """Models that no other clearly beats. The best is among them, with confidence `level`."""
        return list(self._result.may_be_best)

    @property
    def table(self) -> pl.DataFrame:
        """A row for each model, best first. `behind` is its value less the leader's."""
        import polars as pl

        rows = [
            {key: getattr(each, key) for key in ("name", "value", "low", "high", "sd")}
            | {"behind": each.behind.value}
            | {f"behind_{key}": getattr(each.behind, key) for key in ("low", "high")}
            | {"may_be_best": each.may_be_best, "beaten_by": each.beaten_by}
            for each in self._result.models
        ]
        return pl.DataFrame(rows, schema_overrides={"beaten_by": pl.String})

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Each `Finding` about the result, warnings first."""
        return self._result.findings

    @property
    def plot(self) -> RankingPlots:
        """Matplotlib plots: `k.plot.models()`."""
        from classwise._api.plots import RankingPlots

        return RankingPlots(self._result)


def rank(
    models: Mapping[Any, Evaluation] | Iterable[Evaluation],
    metric: Key | None = None,
    *,
    missing: Missing | None = None,
    unpaired: bool = False,
    costs: TableLike | None = None,
    accept: Names | None = None,
) -> Ranking:
    """Order evaluations by one figure, and mark every model that may be the best.

    Args:
        models: Evaluations of the same rows, or a mapping from their names, as `evaluate_each`
            gives. Evaluations of runs are ranked as recipes.
        metric: Such as "accuracy", "log_loss" or "recall[cat]". The default is macro F1, or macro
            AUC where there are only scores. With `positive`, it is that class's F1 or AUC.
            With costs, it is cost.
        missing: How to treat an id that only some models have, as in `compare`.
        unpaired: The evaluations are of different rows. Label metrics are then taken at the class
            mix of the first.
        costs: Rank by cost, with these costs in place of any that the evaluations have.
        accept: Codes of findings that are meant so, besides those of the evaluations.
    """
    everyone = list(models.values()) if isinstance(models, Mapping) else as_list(models)
    if not everyone or not all(isinstance(each, Evaluation) for each in everyone):
        raise InputError(
            "rank takes a list of evaluations, or a mapping from their names, such as "
            "evaluate_each gives."
        )
    reports = [each._result.accepting(accepted_codes(accept)) for each in everyone]
    given = [*map(str, models)] if isinstance(models, Mapping) else [None] * len(reports)
    names = model_names(reports, given, [f"model {at + 1}" for at in range(len(reports))])
    reports = under_costs(reports, costs, names)
    _check_alike(names, [each.level for each in reports])
    refuse_doubtful_models(
        names, reports, is_paired=not unpaired and all(x.has_rows for x in reports)
    )
    reports, missing = as_rivals(reports, names, missing)
    classes = all_classes(reports)
    has_answers = any(each.selection.has_answers for each in reports)
    default = "macro_f1" if has_answers else "macro_auc"
    default = "cost" if has_answers and classes.costs else default
    usual = ranking_figure(reports, measure(default))[0].name
    of, code = located(usual if metric is None else metric, classes, shared_positive(reports))
    options = Options.of({"level": reports[0].level, "missing": missing})
    whole = with_absent_rows(reports, names, options, missing, unpaired=unpaired)
    pairing = list(about_absent_rows(names, reports, whole))
    leader: list[int] = []

    def compare(first: int, second: int) -> PairComparison:
        sides = names[first], names[second]
        pair = compared(reports[first], reports[second], options, sides, missing, unpaired=unpaired)
        leader[:] = leader or [first]
        if first in leader:
            pairing.extend(about_pairing(pair if pair.pairing else judged([pair])[0]))
        return pair

    label = classes.names[code] if of.per_class else None
    first = names[0], whole[0]
    found = ranked(names, whole, of, label, options.level, compare, first, unpaired=unpaired)
    if found.findings:
        pairing = [*(x for x in pairing if x.code != "class-mix-changed"), *found.findings]
    if not (best := found.models[0]).is_defined:
        raise InputError(
            f"No model has a value of {found.metric}: {best.note}. Choose another figure with "
            f"{option('metric')}."
        )
    found = replace(found, findings=ranking_findings(found, names, reports, pairing))
    inputs = tuple(path for each in everyone for path in each._inputs)
    return Ranking(found, inputs + paths_among([costs]))


def _check_alike(names: Sequence[str], levels: Sequence[float]) -> None:
    for at, (name, level) in enumerate(zip(names, levels, strict=True)):
        if name in names[:at]:
            raise InputError(f"Two models are called {quoted(name)}. Give each model once.")
        if level != levels[0]:
            raise InputError(
                f"{names[0]} and {name} differ in {option('level')}: {levels[0]:g} and {level:g}. "
                "Evaluate them alike."
            )
