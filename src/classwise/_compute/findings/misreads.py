"""Suspect the reading before the model: input that may be something else than it was taken for.

To add a check, write a function from a report to its findings and list it in `CHECKS`. Every view
shows what these find, and comparisons repeat it. A check must cost a clean input next to nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from classwise._common.errors import option, to_paste
from classwise._common.words import counted, listed, percent, quoted, visible
from classwise._compute.findings import answers, inputs, label_sets, mismatch, repeats, spellings
from classwise._inputs.columns.names import PRED, TRUTH, name_key
from classwise._inputs.labels import as_integer, clean_text, is_flag, text_of
from classwise._inputs.tables.base import values_of
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.naming import all_named, named, names_of
from classwise._results.rule import remembered

# What rasters, masks and surveys write where there is no label.
_NO_DATA = frozenset({99, 255, 999, 9999, 32767, 65535, -1, -99, -100, -128, -999, -9999, -32768})
_LABEL_NAMES = frozenset().union(*TRUTH, *PRED)
_COLUMNS_STUDIED = 500
# From this Cohen's kappa with the truth, a column of yes and no may be more than a feature.
_FOLLOWS_TRUTH = 0.3
# Fewer logits than this may all lie between 0 and 1 by chance.
_ENOUGH_LOGITS = 20


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    return (
        finding
        for check in (CHECKS if model.classes.sets is None else _OF_SETS)
        for finding in check(model)
    )


def holds_throughout(model: ModelAnalysis, trait: str) -> bool:
    """Whether screening found a trait in every row."""
    found = model.predictions.input.screening.get("throughout", trait)
    return found is not None and found.rows >= model.rows + model.predictions.input.rows_left_out


def _unused_labels(model: ModelAnalysis) -> Iterator[Finding]:
    """A file that holds its predictions under a name that was taken for the truth, or not taken."""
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
    # Columns of the classes, and those of them that could as well be yes/no features.
    columns, features = [], set()
    for name in origin.unused[:_COLUMNS_STUDIED]:
        cells = [clean_text(text_of(cell)).casefold() for cell in values_of(head[name])]
        is_labels = sum(cell in known for cell in cells) > 0.8 * len(cells) and cells != truth
        if is_labels and (len(set(cells)) > 1 or name_key(name) in _LABEL_NAMES):
            columns.append(name)
            if are_flags and name_key(name) not in _LABEL_NAMES:
                features |= {name} if _kappa(cells, truth) <= _FOLLOWS_TRUTH else set()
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
        # Hard answers and percentages say little, but no figure is wrong for them.
        is_read_rightly = any(holds_throughout(model, x) for x in ("0 or 1", "sum to 100"))
        yield Finding("misread-scores", "warning", (), cause, "input" if is_read_rightly else None)


def scores_cause(model: ModelAnalysis) -> str | None:
    """What the scores seem to be, where that is not what they are taken for."""
    scoring, declared = model.predictions.scoring, model.options.score_kind
    if scoring is None:
        return None
    sums_to_one = not scoring.single and holds_throughout(model, "sum to 1")
    is_within = holds_throughout(model, "0 to 1")
    if holds_throughout(model, "0 or 1"):
        return (
            "Every score is 0 or 1, as predicted labels are. They do not rank the rows, so AUC, "
            "average precision and log loss say little. Pass the model's probabilities or margins."
        )
    if declared == "logit" and is_within and (sums_to_one or model.rows >= _ENOUGH_LOGITS):
        how = "sum to 1" if sums_to_one else "all lie between 0 and 1"
        return (
            f"The scores are declared as logits, but {how} as probabilities do. Read as logits "
            f"they give wrong figures. If they are probabilities, leave out {option('score_kind')}."
        )
    if sums_to_one and not is_within and len(scoring.classes) == 2:
        return (
            "The two scores sum to 1 but lie outside 0 to 1, as a margin beside one minus the "
            "margin does. The highest of the two then cuts the margin at 0.5, not at 0. Pass the "
            f"margin alone, with {option('score_kind', 'logit')}."
        )
    if not scoring.single and holds_throughout(model, "sum to 100"):
        return (
            "The scores sum to 100, as percentages do. Divide them by 100 to get log loss, Brier "
            "score and ECE."
        )
    return None


def doubtful_confidence(model: ModelAnalysis) -> Iterator[Finding]:
    """Between two classes, confidences so far below a half that no threshold explains them."""
    is_suspect = model.predictions.input.has_confidence and len(model.classes) == 2
    top = model.scores.bins(of_top=True) if is_suspect and model.scores else None
    bins = top.table() if top else None
    if bins is not None and bins["rows"][bins["to"] <= 0.2].sum() > 0.1 * bins["rows"].sum():
        share = float(bins["rows"][bins["to"] < 0.5].sum() / bins["rows"].sum())
        text = (
            f"In {percent(share)} of the rows, the confidence in the predicted class is below a "
            "half, though there are two classes. If the column is one class's probability, pass "
            f"it as {option('scores')} with {option('positive')}; until then ECE means nothing."
        )
        yield Finding("doubtful-confidence", "warning", (), text)


def _score_columns(model: ModelAnalysis) -> Iterator[Finding]:
    classes, scoring = model.classes, model.predictions.scoring
    if scoring is None:
        return
    options = model.options
    if scoring.single and not options.score_classes and options.positive is None:
        own = scoring.classes[-1]
        text = (
            f"The one score column is read as the score of {named(classes, own)}. "
            f"{option('positive')} names another class."
        )
        yield Finding("single-score", "note", names_of(classes, [own]), text)
    (unscored,) = ((scoring.columns(len(classes)) < 0) & (model.counts.support > 0)).nonzero()
    if len(unscored):
        text = (
            f"There is no score column for {all_named(classes, unscored)}, so the averages of "
            "AUC and average precision leave that out."
        )
        yield Finding("unscored-classes", "warning", names_of(classes, unscored), text)


def _threshold(model: ModelAnalysis) -> Iterator[Finding]:
    options, scoring = model.options, model.predictions.scoring
    if options.threshold is None or scoring is None:
        return
    if holds_throughout(model, "predictions replaced"):
        text = f"{option('threshold')} replaces the predictions that were given."
        yield Finding("input", "note", (), text)
    code = model.classes.code(model.predictions.input.positive)
    if options.positive is None and not scoring.single:
        text = (
            f"The threshold cuts the score of {named(model.classes, code)}. "
            f"{option('positive')} names another class."
        )
        yield Finding("input", "note", (), text)
    if scoring.kind == "logit" and not scoring.single:
        text = "Of two logits, the threshold cuts the positive class's less the other's."
        yield Finding("input", "note", (), text)


def _no_data(model: ModelAnalysis) -> Iterator[Finding]:
    """A usual no-data value that stands apart from the other classes' numbers."""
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
        # With 0 and 1 alone, -1 is the third step of a scale.
        if is_apart or (value == -1 and low >= 0 and high > 1):
            text = (
                f"The actual label {value} ({counted(rows[code], 'row')}) stands apart from the "
                "others and may mean no data, but counts as a class. To leave those rows out, pass "
                f"{to_paste('ignore', [classes.labels[code]])}."
            )
            yield spellings.maybe_missing(model, [code], text)


def _unweighted_sample(model: ModelAnalysis) -> Iterator[Finding]:
    """The rows that `sample` drew, evaluated as if each had had the same chance."""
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
                f"If these are out-of-fold predictions, pass {option('fold', name)}: the folds' "
                "models share training rows, so the intervals should be wider, and their scores "
                "should not be ranked together."
            )
            yield Finding("unused-folds", "note", (), text)


def _unused_runs(model: ModelAnalysis) -> Iterator[Finding]:
    """With ids, it is their repeats that tell."""
    origin = model.predictions.input.origin
    for name in () if origin.columns.get("id") or origin.columns.get("cluster") else origin.unused:
        if name.casefold() in ("seed", "run"):
            text = (
                f"If column {quoted(name)} tells training runs apart, pass {option('run', name)}: "
                "rows that are counted once for each run make the intervals too narrow."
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
    if holds_throughout(model, "abstain"):
        reasons["abstain"] = f"no prediction is {quoted(options.abstain)}"
    if predictions.scoring is None:
        # A model's own classes stand in for `score_classes` among arrays.
        stated = ["score_kind", *["score_classes"] * bool(predictions.input.origin.name)]
        reasons |= {name: "there are no scores" for name in stated if getattr(options, name)}
    for name, why in reasons.items():
        if name not in remembered(options.rule):
            yield Finding("unused-option", "warning", (), f"{option(name)} has no effect: {why}.")


CHECKS: tuple[Callable[[ModelAnalysis], Iterable[Finding]], ...] = (
    answers.findings,
    mismatch.findings,
    answers.no_overlap,
    _unused_labels,
    _other_kind_of_scores,
    doubtful_confidence,
    repeats.findings,
    _no_data,
    spellings.findings,
    _score_columns,
    _threshold,
    _unweighted_sample,
    _unused_folds,
    _unused_runs,
    _unused_options,
    inputs.findings,
)
_OF_SETS = (
    label_sets.misreads,
    _other_kind_of_scores,
    repeats.findings,
    spellings.twins,
    _score_columns,
    _unused_folds,
    _unused_runs,
    _unused_options,
    inputs.findings,
)
