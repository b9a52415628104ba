"""The report of one model's rows. Each part of it is worked out when first read."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import visible
from classwise._inference.analysis import Bounds, Values
from classwise._inference.groups import SHARES, class_p_values, group_p_values
from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._metrics.registry import Measure
from classwise._results.analysis import ModelAnalysis
from classwise._results.documents import Document
from classwise._results.figures import Finding, in_order
from classwise._results.report import Curves, Place, Report
from classwise._results.selection import Selection, select
from classwise._results.settings import Settings
from classwise._results.terms import recorded
from classwise._tally.labels.extraction import Reading
from classwise._tally.predictions import Predictions


class RowsReport(Report):
    def __init__(
        self,
        predictions: Predictions,
        options: Options,
        *,
        group_count: int = 1,
        with_misses: Report | None = None,
    ) -> None:
        self._with_misses = with_misses
        self.analysis = ModelAnalysis(predictions, options, group_count=group_count)
        self.classes, self.confusion = predictions.classes, predictions.confusion
        self.options, self.level = options, options.level
        self.rows_left_out = round(predictions.input.rows_left_out)

    @property
    def predictions(self) -> Predictions:
        return self.analysis.predictions

    @property
    def unanswered_left_out(self) -> float:
        return self.predictions.input.unanswered_left_out

    @property
    def with_misses(self) -> Report | None:
        return self._with_misses

    def values(self, of: Measure) -> Values:
        return self.analysis.values(of)

    def bounds(self, of: Measure) -> Bounds:
        return self.analysis.bounds(of)

    @cached_property
    def settings(self) -> Settings:
        return _settings(self.analysis)

    @property
    def selection(self) -> Selection:
        predictions = self.predictions
        return select(
            self.options.metrics,
            has_answers=predictions.has_answers,
            is_multilabel=self.classes.sets is not None,
            has_scores=predictions.scoring is not None,
            has_confidence=predictions.input.has_confidence,
            has_strata=bool(predictions.stratum_names),
            abstains=predictions.input.abstains,
            has_positive=predictions.input.positive is not None,
        )

    @cached_property
    def all_findings(self) -> tuple[Finding, ...]:
        from classwise._compute.findings import groups, labels, scores

        of_scores = scores.findings(self.analysis) if self.classes.sets is None else ()
        found = [*labels.findings(self), *self.doubts, *of_scores, *groups.findings(self)]
        return in_order(found, self.input_findings)

    @cached_property
    def doubts(self) -> tuple[Finding, ...]:
        from classwise._compute.findings.sampling import findings

        return tuple(findings(self.analysis.labels))

    @cached_property
    def input_findings(self) -> tuple[Finding, ...]:
        from classwise._compute.findings import misreads

        return tuple(misreads.findings(self.analysis))

    @cached_property
    def groups(self) -> Mapping[str, "RowsReport"]:
        parts = self.predictions.groups()
        return {
            name: RowsReport(part, self.options, group_count=len(parts))
            for name, part in parts.items()
        }

    def differing_groups(self, of: Measure, code: int = 0) -> frozenset[str]:
        names, cells = self.predictions.group_names, self.predictions.cells
        if len(names) < 2 or not self.selection.can_give(of):
            return frozenset()
        if of.metric.name in ("accuracy", "subset_accuracy"):
            p = group_p_values(cells)
        elif of.per_class and of.metric.name in SHARES and self.classes.sets is None:
            p = class_p_values(cells, of.metric.name, code)
        else:
            return super().differing_groups(of, code)
        return frozenset(names[at] for at in np.flatnonzero(p < 1 - self.level))

    @cached_property
    def reliability(self) -> Mapping[str, Floats] | None:
        return self.analysis.scores.reliability() if self.analysis.scores else None

    @property
    def extracted(self) -> Sequence[Reading]:
        return self.predictions.input.extracted

    @property
    def curves(self) -> Curves | None:
        return self.analysis.scores

    def example_ids(self, places: Iterable[Place], most: int) -> Mapping[Place, list[str]]:
        from classwise._results.examples import example_ids

        return {} if self.classes.sets else example_ids(self.predictions, places, most)

    def prepare(self) -> None:
        if self.analysis.scores is not None:
            from classwise._compute.findings.mismatch import against_top, can_disagree

            self.analysis.prepare(
                self.selection.all,
                *[against_top] * (not self.classes.sets and can_disagree(self.analysis)),
            )

    def document(self) -> Document:
        self.work_ahead(self.selection)
        return super().document()

    def work_ahead(self, selection: Selection) -> None:
        if self.analysis.scores is not None:
            self.analysis.scores.work_ahead(selection.all)

    def settle(self) -> None:
        """Work out now all that the report shows and that needs the rows."""
        reports = [self, *self.groups.values()] if self.analysis.scores else []
        for each in reports:
            each.prepare()
        for each in reports:
            each.work_ahead(each.selection)
            for measure in each.selection.all:
                each.values(measure), each.bounds(measure)
            _ = each.findings, each.reliability
        _ = self.misreads

    def release_rows(self) -> None:
        """Free the rows that were held from a file, which can be read again if need be."""
        reader = self.predictions.reader
        if reader is not None and reader.on_disk:
            self.settle()
            reader, summary = (
                replace(reader, batches=None),
                replace(self.predictions.input, ids=None),
            )
            self.analysis.read_from(
                replace(self.predictions, input=summary, source=reader.source(), reader=reader)
            )
            for name, group in self.predictions.groups().items():
                self.groups[name].analysis.read_from(group)

    def drop_rows(self) -> None:
        self.settle()
        for each in (self, *self.groups.values()):
            each.analysis.read_from(replace(each.predictions, source=None, reader=None))


def _settings(analysis: ModelAnalysis) -> Settings:
    predictions, options, code = analysis.predictions, analysis.options, analysis.calibrated_class
    origin, scoring, classes = predictions.input.origin, predictions.scoring, predictions.classes
    columns: dict[str, Any] = {role: origin.columns.get(role) for role in COLUMN_ROLES}
    if options.threshold is not None:
        columns |= {"pred": None, "confidence": None}
    sets = origin.sets
    thresholds = (
        dict(zip(map(str, sets.score_classes), sets.thresholds, strict=False)) if sets else {}
    )
    return Settings(
        source=origin.name,
        truth_file=_file_name(options.truth_file),
        **columns,
        scores=origin.score_columns,
        score_classes=tuple(classes.names[x] for x in scoring.classes) if scoring else (),
        score_kind=scoring.kind if scoring else None,
        weighted=predictions.weighted,
        clustered="cluster" in predictions.cells.keys,
        **(predictions.population.settings if predictions.population else {}),
        where=dict(options.where) or None,
        ranked_by_fold=scoring is not None and scoring.by_fold,
        rule=options.rule is not None,
        multilabel=options.multilabel,
        thresholds=thresholds or None,
        threshold=None if sets or isinstance(options.threshold, dict) else options.threshold,
        positive=predictions.input.positive,
        calibrated_class=None if code is None else classes.names[code],
        extract=options.extracts,
        extract_pattern=options.extract_pattern,
        abstain=None if options.abstain is None else str(options.abstain),
        declared=classes.names[: classes.declared],
        leave_out=tuple(sorted(classes.leave_out)),
        average_over=classes.average_over,
        missing=options.missing,
        metrics=options.metrics,
        level=options.level,
        seed=options.seed,
        accept=tuple(sorted(options.accept)),
        remarks=origin.remarks,
        options=recorded(options),
    )


def _file_name(source: object) -> str | None:
    """As messages give it. A table in memory has none."""
    name = getattr(source, "name", None) if isinstance(source, io.IOBase) else source
    return visible(os.fsdecode(name)) if isinstance(name, str | os.PathLike) else None
