"""Search a report's rows for slices that do worse than their class mix explains."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import polars as pl

from classwise._common.arrays import Mask, code_type, divide, renumbered, sum_by
from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inference.labels.analysis import LabelAnalysis, influence
from classwise._inference.slices import FEWEST_ROWS, Residuals, SliceSearch
from classwise._inputs.columns.ids import (
    check_ids,
    id_keys,
    matching_rows,
    refuse_shuffled_tables,
    shared_id,
)
from classwise._inputs.columns.lookup import fitting, given, matching
from classwise._inputs.columns.names import ID, as_written
from classwise._inputs.features import Feature, feature
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.derived import Selected
from classwise._inputs.tables.memory import InMemory, as_series, whole_column, whole_columns
from classwise._metrics.registry import Measure
from classwise._metrics.share import share
from classwise._results.figures import Finding, in_order
from classwise._results.report import Report
from classwise._results.slices import MOST_LISTED, Searched, Slice
from classwise._tally.counts.confusion import Cells, count_cells, ungrouped
from classwise._tally.predictions import count_rows
from classwise._tally.rows.coded import LEFT_OUT, Rows, stacked
from classwise._tally.rows.reader import RowReader

MOST_COLUMNS = 200
MOST_SLICES = 2_000_000


def search(
    report: Report, of: Measure, code: int, table: Table | None, names: Sequence[str]
) -> Searched:
    """`table` has the columns to search, if they are not the evaluation's own, `lined_up`."""
    metric = of.name + f"[{report.classes.names[code]}]" * of.per_class
    whole = report.estimate(of, code)
    if of.metric.needs != "labels" or of.metric is share:
        raise InputError(
            f"Slices take a metric of the predicted labels, such as accuracy, and not {metric}."
        )
    if whole.value != whole.value:
        raise InputError(f"{metric} is undefined, so no slice can be worse: {whole.note}.")
    reader = report.predictions.rows_for("The search for slices")
    if reader.is_remote:
        raise InputError(
            "The search for slices would bring rows back from the cluster. Evaluate a sample "
            f"locally, or split the rows by one column with {option('by')}."
        )
    rows = stacked([replace(x.rows, scores=None, confidence=None) for x in reader.pieces()])
    features, skipped = _features(report, table, names, rows)
    kept = slice(None) if rows.actual.min() != LEFT_OUT else rows.actual != LEFT_OUT
    rows = rows[kept]
    features = [_common_values(each, kept, rows) for each in features]
    _refuse_too_many(features)
    mixes = _ClassMixes(report, rows, of, code)
    searcher = SliceSearch(mixes.residuals, [each.codes for each in features])
    found = (
        mixes.described(
            searcher.rows_of(parts),
            {features[at].name: features[at].values[value] for at, value in parts},
            p,
        )
        for parts, p in searcher.found(report.level)
        if all(features[at].values[value] for at, value in parts)
    )
    slices = tuple(islice(filter(None, found), MOST_LISTED))
    notes = [Finding("columns-skipped", "note", (), _not_searched(skipped))] * bool(skipped)
    doubts = [x for x in report.about_input if x.severity == "warning" or x.code == "rows-left-out"]
    over = tuple(each.name for each in features)
    findings = in_order(notes, doubts)
    return Searched(
        metric, whole.value, report.rows, over, searcher.tested, slices, findings, report.settings
    )


class _ClassMixes:
    """What a slice's classes explain of a figure."""

    def __init__(self, report: Report, rows: Rows, of: Measure, code: int) -> None:
        self._report, self._rows, self._of, self._code = report, rows, of, code
        keys = {"actual": rows.actual, "predicted": rows.predicted}
        # Cells come sorted by their keys, and so in the order of these numbers.
        self._cells = count_cells(keys, rows.weights)
        width = int(rows.predicted.max()) + 1
        cell = renumbered(rows.actual.astype(np.intp) * width + rows.predicted)[1]
        pull = influence(self._analysis(self._cells), of, code)
        self._sign = -1 if of.metric.better == "higher" else 1
        stratum = self._cells.keys["actual"]
        if (sets := report.classes.sets) is not None:
            # A set with few rows shows too little of what is usual, so those go by their size.
            is_rare = sum_by(stratum, self._cells.rows)[stratum] < 2 * FEWEST_ROWS
            stratum = np.where(is_rare, len(sets.sizes) + sets.sizes[stratum], stratum)
        self.residuals = Residuals(
            cell,
            rows.weights,
            rows.design.get("cluster"),
            self._sign * pull,
            stratum,
        )

    def described(self, inside: Mask, where: Mapping[str, str], p: float) -> Slice | None:
        """None if its own figure is no worse after all, as an average over few classes may be."""
        rows, of, code, cells = self._rows[inside], self._of, self._code, self._cells
        own = ungrouped(count_rows(replace(rows, group=None)))
        stratum = self.residuals.stratum
        sizes = sum_by(stratum, cells.weight)
        mix = np.bincount(stratum[self.residuals.cell[inside]], rows.weights.mass, len(sizes))
        factor = np.nan_to_num(divide(mix, sizes))[stratum]
        restated = Cells(
            cells.keys, *(x * factor for x in (cells.rows, cells.weight, cells.squares))
        )
        expected = float(self._analysis(restated[factor > 0]).values(of).value[code])
        analysis = self._analysis(own)
        value = float(analysis.values(of).value[code])
        if not self._sign * (value - expected) > 0:
            return None
        bounds = analysis.bounds(of)
        low, high = float(bounds.low[code]), float(bounds.high[code])
        return Slice(where, round(float(own.rows.sum())), value, low, high, expected, p)

    def _analysis(self, cells: Cells) -> LabelAnalysis:
        report = self._report
        return LabelAnalysis(replace(report.confusion, cells=cells), report.classes, report.level)


def lined_up(over: Table, reader: RowReader) -> Table:
    """The rows of `over` in the order of the predictions, if ids say what that is."""
    own, layout = reader.table, reader.layout
    if own is None or layout is None:
        if not reader.has_ids or not (ids := matching(over, ID)):
            return over
        pieces = [as_series(ID, piece.ids) for piece in reader.pieces(with_ids=True)]
        own, names = InMemory("the predictions", [(ID, pl.concat(pieces))]), (ID, ids[0])
    elif reader.maker.decoder.options.id and layout.id and matching(over, layout.id):
        names = layout.id, given(over, "id", layout.id)
    elif found := shared_id(own, layout.may_be_ids, over, over.columns):
        names = found
    else:
        refuse_shuffled_tables(own, over)
        is_whole = own.kept is not None and len(own.kept) == len(
            whole_column(over, over.columns[0])
        )
        return Selected(over, own.kept) if is_whole and own.kept is not None else over
    ours, theirs = (
        id_keys(whole_column(x, n), x.name) for x, n in zip((own, over), names, strict=True)
    )
    if ours.equals(theirs):
        return over
    check_ids(theirs, lambda row, _: f"{option('over')}, row {row}")
    places = matching_rows(ours.hash().to_numpy(), theirs.hash().to_numpy())
    if len(lacking := np.flatnonzero(places < 0)):
        raise InputError(
            f"{option('over')} has no row with the id {quoted(ours[int(lacking[0])])} in column "
            f"{quoted(names[1])} ({counted(len(lacking), 'row')} in all)."
        )
    others = [name for name in over.columns if name not in (names[1], over.index_column)]
    return InMemory(over.name, [(x.name, x[places]) for x in whole_columns(over, others)])


def _features(
    report: Report, table: Table | None, names: Sequence[str], rows: Rows
) -> tuple[list[Feature], list[str]]:
    """Those that can be searched, and the names of the other columns."""
    reader, used = report.predictions.rows_for("The search for slices"), set[str]()
    if table is None and reader.layout is not None:
        table, layout = reader.table, reader.layout
        used = {*layout.columns(with_id=True)} - {*layout.by_columns, layout.design.get("strata")}
        used |= {layout.truth, layout.pred or "", *(table.where if table else ())}
    if table is None:
        raise InputError(
            f"Arrays have no other columns to search. Pass them as {option('over')}, in a table or "
            "a dict with a row for each prediction."
        )
    free = [x for x in table.columns if x not in used and x != table.index_column and as_written(x)]
    chosen = [
        column
        for name in names
        for column in (name not in table.columns and fitting(name, free))
        or [given(table, "over", name)]
    ]
    columns = list(dict.fromkeys(chosen or free))
    if len(columns) > MOST_COLUMNS:
        raise InputError(
            f"{table.name} has {len(columns):,} columns to search, and the limit is "
            f"{MOST_COLUMNS}. Choose some with {option('over')}."
        )
    found = {}
    for column in whole_columns(table, columns):
        if len(column) != len(rows):
            raise InputError(
                f"{option('over')} has {counted(len(column), 'row')}, but the predictions have "
                f"{len(rows):,}."
            )
        found[column.name] = feature(column, rows.weights.count)
    skipped = [name for name, each in found.items() if each is None]
    if skipped and (names or len(skipped) == len(found)):
        raise InputError(
            f"{table.name}: {_not_searched(skipped)} Name columns whose values many rows share, "
            f"such as a region, with {option('over')}."
        )
    if not found:
        raise InputError(
            f"{table.name} has no columns besides the labels and the scores, so there is nothing "
            "to slice the rows by. Add some that describe the rows, such as a region or a device."
        )
    # A column that is itself named "length of text" takes that name.
    own = [x for name, x in found.items() if x and (x.name == name or x.name not in table.columns)]
    return own or [x for x in found.values() if x], skipped


def _not_searched(names: Sequence[str]) -> str:
    return (
        f"{'Columns' if names[1:] else 'Column'} {listed([*map(quoted, names)])} cannot be "
        "searched, having a value or a list for nearly each row."
    )


def _common_values(own: Feature, kept: Mask | slice, rows: Rows) -> Feature:
    """Values with too few rows to test share one code, whose name is empty."""
    codes = own.codes[kept]
    sizes = np.bincount(codes, rows.weights.count, len(own.values))
    (common,) = (sizes >= FEWEST_ROWS).nonzero()
    if len(common) == np.count_nonzero(sizes):
        return replace(own, codes=codes)
    table = np.full(len(sizes), len(common), code_type(len(common) + 1))
    table[common] = np.arange(len(common))
    return Feature(own.name, table.take(codes), [*(own.values[at] for at in common), ""])


def _refuse_too_many(features: Sequence[Feature]) -> None:
    sizes = [len(each.values) for each in features]
    if (count := sum(sizes) + sum(a * b for a, b in combinations(sizes, 2))) > MOST_SLICES:
        widest = sorted(features, key=lambda each: -len(each.values))[:3]
        said = [f"{quoted(each.name)} has {len(each.values):,}" for each in widest]
        raise InputError(
            f"The columns' values and their pairs make {count:,} slices, and the limit is "
            f"{MOST_SLICES:,}: {listed(said)}. Choose fewer columns with {option('over')}."
        )
