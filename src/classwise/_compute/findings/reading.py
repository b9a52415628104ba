"""Findings about how the input was read, and whether it may have been misread.

To add a check, write a function from a model to its findings and list it in `CHECKS`. Every view
shows what these find, and comparisons repeat it. A check must be cheap on a clean input.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import option, to_paste
from classwise._common.words import counted, listed, percent, quoted, visible
from classwise._compute.findings import label_sets, mismatch, spellings
from classwise._compute.findings.sampling import population_findings
from classwise._inputs.arrays import BY_IMAGE, BY_IMAGE_FACT
from classwise._inputs.columns.names import PRED, TRUTH, name_key
from classwise._inputs.labels import as_integer, clean_text, is_flag, text_of
from classwise._inputs.screening import FlaggedRows, Reason
from classwise._inputs.tables.base import Table, values_of
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.naming import named, names_of
from classwise._results.rule import remembered
from classwise._tally.counts.raw import id_hashes
from classwise._tally.rows.reader import RowReader

# Rasters, masks and surveys use these values for a missing label.
_NO_DATA = frozenset({99, 255, 999, 9999, 32767, 65535, -1, -99, -100, -128, -999, -9999, -32768})
_LABEL_NAMES = frozenset().union(*TRUTH, *PRED)
_COLUMNS_STUDIED = 500
# A yes/no column whose Cohen's kappa with the truth exceeds this may hold predictions.
_FEATURE_KAPPA = 0.3
# Fewer logits than this may all lie between 0 and 1 by chance.
_ENOUGH_LOGITS = 20
_IDS_STUDIED = 200
_RUN_COLUMNS_STUDIED = 50
_EMPTY = {
    "truth": "no actual label",
    "pred": "no prediction",
    "scores": "no scores",
    "confidence": "no confidence",
}


def input_findings(model: ModelAnalysis) -> Iterator[Finding]:
    return (
        finding
        for check in (CHECKS if model.classes.sets is None else _MULTILABEL_CHECKS)
        for finding in check(model)
    )


def holds_throughout(model: ModelAnalysis, trait: str) -> bool:
    """Whether screening found a trait in every row."""
    found = model.predictions.input.screening.get("throughout", trait)
    return found is not None and found.rows >= model.rows + model.predictions.input.rows_left_out


def _unused_labels(model: ModelAnalysis) -> Iterator[Finding]:
    """Find unused columns that may hold the predictions, or the real truth."""
    predictions, classes = model.predictions, model.classes
    origin, table = predictions.input.origin, predictions.reader and predictions.reader.table
    is_remade = model.options.rule or model.options.threshold is not None
    if not table or not origin.unused or predictions.input.has_predictions or is_remade:
        return
    head = table.head()
    truth = [
        clean_text(text_of(cell)).casefold() for cell in values_of(head[origin.columns["truth"]])
    ]
    known = {*truth, *(name.casefold() for name in classes.names)}
    options, are_flags = model.options, all(map(is_flag, classes.labels))
    # `columns` hold class labels. `features` are those that could equally be yes/no features.
    columns, features = [], set()
    for name in origin.unused[:_COLUMNS_STUDIED]:
        cells = [clean_text(text_of(cell)).casefold() for cell in values_of(head[name])]
        is_labels = sum(cell in known for cell in cells) > 0.8 * len(cells) and cells != truth
        if is_labels and (len(set(cells)) > 1 or name_key(name) in _LABEL_NAMES):
            columns.append(name)
            if are_flags and name_key(name) not in _LABEL_NAMES:
                features |= {name} if _kappa(cells, truth) <= _FEATURE_KAPPA else set()
    # A user who named both the truth and the scores has said what to judge.
    is_stated = bool(options.truth and options.scores)
    columns = [name for name in columns if not (is_stated and name in features)]
    if not columns:
        return
    columns.sort(key=lambda name: (name_key(name) not in _LABEL_NAMES, name in features))
    is_perfect = predictions.has_answers and not model.counts.fn.any()
    is_perfect &= not options.truth and columns[0] not in features
    first, taken = visible(columns[0]), origin.columns["truth"]
    text = (
        f"The answers are made from the scores, and {listed([*map(quoted, columns)])} "
        f"{'is' if len(columns) == 1 else 'are'} not used but may hold labels. "
    )
    if is_perfect:
        text += (
            f"Column {quoted(taken)} agrees with the scores in every row, so it may be the "
            f"prediction: if so, pass {option('truth', first)} and "
            f"{option('pred', visible(taken))}."
        )
    else:
        text += f"Name the predictions with {option('pred')}, or the truth with {option('truth')}."
    is_doubtful = (name_key(columns[0]) in _LABEL_NAMES or not are_flags) and not is_stated
    yield Finding("unused-labels", "warning" if is_perfect or is_doubtful else "note", (), text)


def _kappa(first: Sequence[str], second: Sequence[str]) -> float:
    observed = sum(a == b for a, b in zip(first, second, strict=True)) / len(first)
    times = Counter(second)
    expected = sum(times[each] for each in first) / len(first) ** 2
    return (observed - expected) / (1 - expected)


def _other_kind_of_scores(model: ModelAnalysis) -> Iterator[Finding]:
    if cause := scores_cause(model):
        # Scores of 0 and 1, and percentages, give fewer useful figures but no wrong ones.
        is_read_rightly = any(holds_throughout(model, x) for x in ("0 or 1", "sum to 100"))
        yield Finding("misread-scores", "warning", (), cause, "input" if is_read_rightly else None)


def scores_cause(model: ModelAnalysis) -> str | None:
    """Explain what kind the scores seem to be, if that is not the kind that they were read as."""
    scoring, declared = model.predictions.scoring, model.options.score_kind
    if scoring is None:
        return None
    sums_to_one = not scoring.single and holds_throughout(model, "sum to 1")
    is_within = holds_throughout(model, "0 to 1")
    if holds_throughout(model, "0 or 1"):
        return (
            "Every score is 0 or 1, so AUC, average precision and log loss say little. "
            "Pass the model's probabilities or margins."
        )
    if declared == "logit" and is_within and (sums_to_one or model.rows >= _ENOUGH_LOGITS):
        how = "sum to 1" if sums_to_one else "all lie between 0 and 1"
        return (
            f"The scores are declared as logits, but {how} as probabilities do. "
            f"If they are probabilities, leave out {option('score_kind')}."
        )
    if sums_to_one and not is_within and len(scoring.classes) == 2:
        return (
            "The two scores sum to 1 but lie outside 0 to 1, like a margin and 1 minus it, so "
            "the margin is cut at 0.5, not at 0. Pass the "
            f"margin alone, with {option('score_kind', 'logit')}."
        )
    if not scoring.single and holds_throughout(model, "sum to 100"):
        return (
            "The scores sum to 100, as percentages do. Divide them by 100 to get log loss, Brier "
            "score and ECE."
        )
    return None


def doubtful_confidence(model: ModelAnalysis) -> Iterator[Finding]:
    """Warn if two-class confidences are too far below a half for a threshold to explain."""
    is_suspect = model.predictions.input.has_confidence and len(model.classes) == 2
    top = model.scores.bins(of_top=True) if is_suspect and model.scores else None
    bins = top.table() if top else None
    if bins is not None and bins["rows"][bins["to"] <= 0.2].sum() > 0.1 * bins["rows"].sum():
        share = float(bins["rows"][bins["to"] < 0.5].sum() / bins["rows"].sum())
        text = (
            f"In {percent(share)} of the rows, the confidence in the predicted class is below a "
            "half, though there are two classes. If it is one class's probability, pass "
            f"it as {option('scores')} with {option('positive')}."
        )
        yield Finding("doubtful-confidence", "warning", (), text)


def _score_columns(model: ModelAnalysis) -> Iterator[Finding]:
    classes, scoring = model.classes, model.predictions.scoring
    if scoring is None:
        return
    options, advice = model.options, f"{option('positive')} names another class."
    if scoring.single and not options.score_classes and options.positive is None:
        positive = scoring.classes[-1]
        text = f"The one score column is read as the score of {named(classes, positive)}."
        yield Finding("single-score", "note", names_of(classes, [positive]), text, advice=advice)
    (unscored,) = ((scoring.columns(len(classes)) < 0) & (model.counts.support > 0)).nonzero()
    if len(unscored):
        text = (
            "The averages of AUC and average precision are incomplete, as there is no score column "
            f"for {listed([visible(classes.names[code]) for code in unscored])}."
        )
        yield Finding("unscored-classes", "warning", names_of(classes, unscored), text)


def _threshold(model: ModelAnalysis) -> Iterator[Finding]:
    options, scoring = model.options, model.predictions.scoring
    if options.threshold is None or scoring is None:
        return
    if holds_throughout(model, "predictions replaced"):
        effect = "replaces the predictions that were given."
        text = f"{option('threshold')} {effect}"
        yield Finding("input", "note", (), text, fact=f"The threshold {effect}")
    code = model.classes.code(model.predictions.input.positive)
    if options.positive is None and not scoring.single:
        text = f"The threshold applies to the score of {named(model.classes, code)}."
        yield Finding(
            "input", "note", (), text, advice=f"{option('positive')} names another class."
        )
    if scoring.kind == "logit" and not scoring.single:
        text = "The threshold applies to the positive class's logit minus the other's."
        yield Finding("input", "note", (), text)


def _no_data(model: ModelAnalysis) -> Iterator[Finding]:
    """Find a conventional no-data value, such as 255, far from the other numeric labels."""
    classes, rows = model.classes, model.confusion.row_counts.support
    suspects = [classes.codes[name] for name in map(str, _NO_DATA) if name in classes.codes]
    for code in sorted(each for each in suspects if rows[each] and each >= classes.declared):
        numbers = [as_integer(classes.labels[each]) for each in rows.nonzero()[0] if each != code]
        others = [each for each in numbers if each is not None and each not in _NO_DATA - {99}]
        if len(others) < 2 or None in numbers or not classes.included[code]:
            continue
        value, low, high = int(classes.names[code]), min(others), max(others)
        gap = max(value - high, low - value)
        is_apart = gap >= 10 and (2 * len(others) > high - low or gap > 2 * (high - low))
        # Beside only 0 and 1, a label of -1 is probably part of a three-point scale.
        if is_apart or (value == -1 and low >= 0 and high > 1):
            text = (
                f"The actual label {value} ({counted(rows[code], 'row')}) stands apart from the "
                "others and may mean no data, but counts as a class. To leave those rows out, pass "
                f"{to_paste('ignore', [classes.labels[code]])}."
            )
            yield spellings.maybe_missing(model, [code], text)


def _unweighted_sample(model: ModelAnalysis) -> Iterator[Finding]:
    """Warn if a stratified sample from `sample` is evaluated without its weights."""
    origin = model.predictions.input.origin
    if "stratum_size" in origin.unused and not (
        model.options.stratum_sizes or model.options.weight
    ):
        text = (
            'Column "stratum_size" marks a sample that favours rare strata, so these figures are '
            f"biased. Pass {option('strata')} and {option('stratum_sizes')}, as the sample "
            "command prints them."
        )
        yield Finding("unweighted-sample", "warning", (), text)


def _unused_folds(model: ModelAnalysis) -> Iterator[Finding]:
    for name in model.predictions.input.origin.unused:
        if name.casefold() in ("fold", "kfold", "cv_fold"):
            text = (
                f"If these are out-of-fold predictions, pass {option('fold', name)}. Without it "
                "the intervals are too narrow, and AUC mixes the folds' scores."
            )
            yield Finding("unused-folds", "note", (), text)


def _unused_runs(model: ModelAnalysis) -> Iterator[Finding]:
    """Find an unused column of training runs. If there are ids, "repeated-ids" covers this."""
    origin = model.predictions.input.origin
    for name in () if origin.columns.get("id") or origin.columns.get("cluster") else origin.unused:
        if name.casefold() in ("seed", "run"):
            text = (
                f"If column {quoted(name)} tells training runs apart, pass {option('run', name)}. "
                "Without it the intervals are too narrow."
            )
            is_repeated = _repeats_the_truth(model, name)
            yield Finding("unused-runs", "warning" if is_repeated else "note", (), text)


def _repeats_the_truth(model: ModelAnalysis, column: str) -> bool:
    """Whether each of a column's values has the same number of rows of each class."""
    reader, origin = model.predictions.reader, model.predictions.input.origin
    if reader is None or reader.table is None or reader.is_remote or "truth" not in origin.columns:
        return False
    indicators = origin.sets.indicators.get("truth") if origin.sets else None
    truth = [*(indicators or [origin.columns["truth"]])]
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for frame in reader.table.frames([column, *truth]):
        labels = zip(*(values_of(frame[name]) for name in truth), strict=True)
        pairs = zip(values_of(frame[column]), labels, strict=True)
        for (run, label), rows in Counter((str(a), str(b)) for a, b in pairs).items():
            sizes[run][label] += rows
    first, *others = sizes.values()
    return bool(others) and len(first) > 1 and all(each == first for each in others)


def _unused_options(model: ModelAnalysis) -> Iterator[Finding]:
    options, predictions = model.options, model.predictions
    reasons = {}
    if unmatched := [quoted(x) for x in options.ignore if holds_throughout(model, f"ignore {x}")]:
        reasons["ignore"] = f"no row has the actual label {listed(unmatched, last='or')}"
    for name in ("rename", "rename_pred"):
        renames = getattr(options, name)
        # Score columns follow the renames too.
        is_followed = predictions.scoring and not predictions.input.has_predictions
        if holds_throughout(model, name) and not (
            is_followed and any(model.classes.find(new) is not None for new in renames.values())
        ):
            what = "prediction is" if name == "rename_pred" else "row has the label"
            reasons[name] = f"no {what} {listed([*map(quoted, renames)], last='or')}"
    if holds_throughout(model, "abstain") and not predictions.input.origin.is_applied:
        reasons["abstain"] = f"no prediction is {quoted(options.abstain)}"
    if predictions.scoring is None:
        # For arrays, `score_classes` may have come from the model rather than from the user.
        stated = ["score_kind", *["score_classes"] * bool(predictions.input.origin.name)]
        reasons |= {name: "there are no scores" for name in stated if getattr(options, name)}
    for name, why in reasons.items():
        if name not in remembered(options.rule):
            text = f"{option(name)} has no effect: {why}."
            yield Finding("unused-option", "warning", (), text, option=name)


def _repeated_ids(model: ModelAnalysis) -> Iterator[Finding]:
    predictions = model.predictions
    reader, sample, origin = predictions.reader, predictions.input.ids, predictions.input.origin
    if reader is None or "cluster" in model.confusion.design:
        return
    if reader.table is None:
        rows, distinct = _count_array_ids(reader)
        if distinct < rows:
            yield _repeats_finding(f"{rows:,} rows have only {counted(distinct, 'id')}", "id", None)
    elif sample is not None:
        rows, distinct, repeated = sample.repeats()
        if distinct < rows:
            others = [*origin.unused, *(reader.layout.by_columns if reader.layout else ())]
            apart = _distinguishing_column(
                reader.table, sample.column, others, repeated[:_IDS_STUDIED]
            )
            size = f"{rows:,} {'sampled ' if sample.step > 1 else ''}rows"
            what = f"{size} have only {counted(distinct, 'id')} in column {quoted(sample.column)}"
            yield _repeats_finding(what, sample.column, apart, has_others=len(others) > 1)


def _repeats_finding(
    what: str, column: str, apart: str | None, *, has_others: bool = False
) -> Finding:
    text = f"{what}. Each copy counts as a new row, so the intervals are too narrow. "
    if apart is not None:
        text += (
            f"Column {quoted(apart)} tells the copies apart: keep one of its values, or see each "
            f"with {option('by', visible(apart))}. If they are training runs, pass "
            f"{option('run', visible(apart))}. "
        )
    elif has_others:
        text += (
            "If the file holds several models or training runs, name their columns with "
            f"{option('model')} and {option('run')}. "
        )
    text += f"If rows that share an id belong together, pass {option('cluster', visible(column))}."
    return Finding("repeated-ids", "warning", (), text)


def _count_array_ids(reader: RowReader) -> tuple[int, int]:
    """Count the rows that have an id, and the distinct ids."""
    if not reader.batches or not reader.has_ids:
        return 0, 0
    ids = np.concatenate([b.ids if b.kept is None else b.ids[b.kept] for b in reader.batches])
    if ids.dtype.kind in "iu":
        return len(ids), len(ids) - int(np.count_nonzero(np.diff(np.sort(ids)) == 0))
    times = [n for each, n in Counter(ids.tolist()).items() if type(each) is str or text_of(each)]
    return sum(times), len(times)


def _distinguishing_column(
    table: Table, column: str, others: Sequence[str], hashes: Array
) -> str | None:
    """Find the column with the fewest values that differs between all copies of the given ids."""
    others = [name for name in others if name != column][:_RUN_COLUMNS_STUDIED]
    ids: list[int] = []
    values: dict[str, list[str]] = {name: [] for name in others}
    for frame in table.frames([column, *others]) if others else ():
        own = id_hashes(frame[column])[0]
        (places,) = np.isin(own, hashes).nonzero()
        ids += own[places].tolist()
        for name in others if len(places) else ():
            cells = values_of(frame[name])
            values[name] += (str(cells[at]) for at in places)
    fitting = [name for name in others if len({*zip(ids, values[name], strict=True)}) == len(ids)]
    best = min(fitting, key=lambda name: len(set(values[name])), default=None)
    # A column with a value for each row, such as a time, tells any rows apart.
    is_meaningful = best is not None and (len(set(values[best])) < len(ids) or len(hashes) == 1)
    return best if is_meaningful else None


def _preprocessing(model: ModelAnalysis) -> Iterator[Finding]:
    """Report what was done to the input: rows left out, labels merged and the reader's notes."""
    yield from population_findings(model.predictions)
    summary = model.predictions.input
    found = summary.screening.found
    left_out = {key: each for key, each in found.items() if each.left_out and each.rows}
    causes = {_reason(*key): each.rows for key, each in left_out.items()}
    if unselected := summary.origin.unselected:
        wanted = (
            f"{quoted(x)} in column {quoted(name)}" for name, x in model.options.where.items()
        )
        causes[f"values other than {' and '.join(wanted)}"] = unselected
    if causes:
        reasons = [f"{rows:,.0f} with {cause}" for cause, rows in causes.items()]
        why = f": {listed(reasons)}" if len(reasons) > 1 else f" with {next(iter(causes))}"
        text = f"Left out {counted(model.predictions.input.rows_left_out, 'row')}{why}."
        is_loss = any(reason == "empty" for reason, _ in left_out)
        yield Finding("rows-left-out", "warning" if is_loss else "note", (), text)
    for role, each in summary.screening.of("empty").items():
        if not each.left_out:
            yield _counted_as_misses(role, each, has_predictions=summary.has_predictions)
    if (unknown := summary.screening.get("unknown", "truth")) and unknown.rows:
        text = (
            f"Left out {counted(unknown.rows, 'cell')} whose label is unknown. Their rows still "
            "count for the other classes."
        )
        yield Finding("input", "note", (), text)
    if summary.merged:
        pairs = [f"{quoted(old)} as {quoted(new)}" for old, new in summary.merged.items()]
        is_case = all(old.casefold() == new.casefold() for old, new in summary.merged.items())
        how = "letter case" if is_case else "how they write true and false"
        text = f"Read {listed(pairs, 4)}, which differ only in {how}."
        advice = f"{option('exact_labels', True)} keeps them apart."
        names = tuple(dict.fromkeys(summary.merged.values()))
        yield Finding("merged-labels", "note", names, text, advice=advice)
    for code, text, category, unused in summary.origin.warnings:
        yield Finding(code, "warning", (), text, category, option=unused)
    for note in summary.origin.notes:
        yield Finding("input", "note", (), note, fact=BY_IMAGE_FACT if note == BY_IMAGE else note)


def _reason(reason: Reason, role: str) -> str:
    chosen = {"ignored": "an ignored label", "zero weight": "a weight of 0"}
    return chosen.get(reason) or _EMPTY.get(role, f"no {role}")


def _counted_as_misses(role: str, each: FlaggedRows, *, has_predictions: bool) -> Finding:
    effect = {
        "pred": "counted as a miss",
        "confidence": "counted as a confidence of 0",
        "scores": "ranked last for every class" + ("" if has_predictions else " and a miss"),
    }[role]
    text = f"{counted(each.rows, 'row')} with {_EMPTY[role]}: each is {effect}."
    return Finding("missing-answers", "warning", (), text)


CHECKS: tuple[Callable[[ModelAnalysis], Iterable[Finding]], ...] = (
    spellings.answer_findings,
    mismatch.findings,
    spellings.no_overlap,
    _unused_labels,
    _other_kind_of_scores,
    doubtful_confidence,
    _repeated_ids,
    _no_data,
    spellings.spelling_findings,
    _score_columns,
    _threshold,
    _unweighted_sample,
    _unused_folds,
    _unused_runs,
    _unused_options,
    _preprocessing,
)
_MULTILABEL_CHECKS = (
    label_sets.reading_findings,
    _other_kind_of_scores,
    _repeated_ids,
    spellings.similar_labels,
    _score_columns,
    _unused_folds,
    _unused_runs,
    _unused_options,
    _preprocessing,
)
