"""Findings about the text of labels: sentences, variant spellings, placeholders and totals."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from classwise._common.errors import option, to_paste
from classwise._common.findings import Category
from classwise._common.words import apart, counted, listed, quoted
from classwise._inputs.labels import as_number
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding, Severity
from classwise._results.naming import names_of
from classwise._tally.labels.extraction import OTHERS

# Shares of rows whose answer names no class. A model may well refuse some questions, so the first
# only gets a warning. Beyond the second, the fault is more likely in the reading.
_MANY_UNCLEAR, _TOO_MANY_UNCLEAR = 0.05, 0.25
# Misreading this share of the rows could decide a comparison.
MATERIAL_SHARE = 0.01
# Without `extract`, no more than twice this many answers are read to see what it would gain.
_MOST_READ = 1000
# The advice without `extract_pattern`, and with it.
_PATTERN_ADVICE = (
    "If the answers follow a format, describe it with {}.",
    "Check that the first group of {} holds the class.",
)
# Predictions that have over this many more words than the classes are taken for sentences.
_MORE_WORDS = 2
_PLACEHOLDERS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "None", "null", "NULL", "-", "?"}
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|gesamt|summe):?|all", re.IGNORECASE)
_SEPARATORS = re.compile(r"(?<=[^\W_])[\s_-]+(?=[^\W_])")
_TRIMMINGS = " \t\r\n.,;:!?'\"`*“”‘’。\u200b\ufeff"  # noqa: RUF001


def answer_findings(model: ModelAnalysis) -> Iterator[Finding]:
    if model.options.extracts:
        yield from _extracted(model)
    elif model.predictions.input.has_predictions:
        yield from _answers_in_text(model)


def answers_naming_a_class(found: Iterable[Finding]) -> set[str]:
    """Return the answers that "answers-in-text" reports, so that other findings can skip them."""
    return {name for each in found if each.code == "answers-in-text" for name in each.classes}


def no_overlap(model: ModelAnalysis) -> Iterator[Finding]:
    classes, counts = model.classes, model.confusion.row_counts
    (codes,) = counts.predicted.nonzero()
    if counts.support[codes].any() or not model.predictions.input.has_predictions:
        return
    # The findings on sentences and on their extraction already give the cause.
    if len(codes) and not any(answer_findings(model)):
        commonest = codes[(-counts.predicted[codes]).argsort(kind="stable")]
        strays, actual = (
            listed([quoted(classes.names[code]) for code in each])
            for each in (commonest, counts.support.nonzero()[0])
        )
        advice = f"If they spell the same classes, map them with {option('rename_pred')}."
        if _words_in(model, commonest[:100]) > _MORE_WORDS + _words_in(model, model.real_classes):
            advice = (
                f"If they are a language model's answers, pass {option('extract', True)}, or "
                f"{option('extract_pattern')} to say where the class stands in them."
            )
        text = f"No predicted label is among the actual ones: {strays} against {actual}. {advice}"
        yield Finding("no-overlap", "warning", names_of(classes, codes), text)


def _words_in(model: ModelAnalysis, codes: Iterable[int]) -> float:
    return median(len(model.classes.names[code].split()) for code in codes)


def _extracted(model: ModelAnalysis) -> Iterator[Finding]:
    readings = model.predictions.input.extracted
    unclear = [each for each in readings if each.read_as is None]
    missed = sum(each.rows for each in unclear)
    said = []
    if read := sum(each.rows for each in readings) - missed:
        said.append(f"In {counted(read, 'row')}, the class was read from a longer answer.")
    if unclear:
        examples = [quoted(each.answer) for each in unclear if each.answer != OTHERS]
        said.append(
            f"In {counted(missed, 'row')}, the answer names no one class, and counts as a miss"
            + (f", as {examples[0]} does." if examples else ".")
        )
    if missed > _MANY_UNCLEAR * model.rows:
        said.append(
            _PATTERN_ADVICE[model.options.extract_pattern is not None].format(
                option("extract_pattern")
            )
        )
    if said:
        severity: Severity = "warning" if missed > _MANY_UNCLEAR * model.rows else "note"
        is_unread = missed > _TOO_MANY_UNCLEAR * model.rows
        yield Finding("extracted", severity, (), " ".join(said), None if is_unread else "input")


def _answers_in_text(model: ModelAnalysis) -> Iterator[Finding]:
    classes, counts, real = model.classes, model.counts, model.real_classes
    if len(real) == len(classes):
        return
    from classwise._tally.labels.statements import Extractor

    options = model.options
    renamed = ((x, classes.find(to)) for x, to in {**options.rename, **options.rename_pred}.items())
    names = [(classes.labels[code], code) for code in real]
    names += [(name, code) for name, code in renamed if code is not None and code in real]
    names += ((x, len(classes)) for x in (*options.ignore, options.abstain) if x is not None)
    extractor = Extractor(names)
    strays = sorted(set(range(len(classes))).difference(real), key=lambda x: -counts.predicted[x])
    step = -(-len(strays) // _MOST_READ)
    # Read all the commonest answers, and a weighted systematic sample of the others.
    sizes = dict.fromkeys(strays[_MOST_READ::step], step) | dict.fromkeys(strays[:_MOST_READ], 1)
    labels = ((code, classes.labels[code]) for code in sizes)
    read = {code: extractor.read(label) for code, label in labels if isinstance(label, str)}
    cells = model.confusion.matrix_cells
    pairs = zip(cells.keys["actual"].tolist(), cells.keys["predicted"].tolist(), strict=True)
    gains = [sizes[said] if read.get(said) == actual else 0 for actual, said in pairs]
    if not any(gains):
        return
    named = [code for code, found in read.items() if found not in (None, len(classes))]
    example = max(named, key=lambda code: (counts.predicted[code], -code))
    before = counts.tp.sum() / counts.total
    after = before + cells.weight @ gains / counts.total
    rows = float(model.confusion.row_counts.predicted[named] @ [sizes[code] for code in named])
    about = "about " if step > 1 else ""
    text = (
        f"In {about}{counted(rows, 'row')}, the answer is no "
        f"class but names one, as {quoted(classes.names[example])} does. These count as misses. "
        f"{option('extract', True)} reads them, and gives an accuracy of "
        f"{about}{apart(min(after, 1), before)} in place of {apart(before, after)}."
    )
    category: Category | None = None if after - before >= MATERIAL_SHARE else "input"
    yield Finding("answers-in-text", "warning", names_of(classes, sorted(named)), text, category)


def spelling_findings(model: ModelAnalysis) -> Iterator[Finding]:
    yield from similar_labels(model)
    yield from _near_misses(model)
    yield from _placeholders(model)
    yield from _total_row(model)


def similar_labels(model: ModelAnalysis) -> Iterator[Finding]:
    names, support = model.classes.names, model.counts.support
    alike = defaultdict(list)
    for code, name in enumerate(names):
        alike[_normalised(name)].append(code)
    found = [
        codes
        for key, codes in alike.items()
        # 1.1 and 1.10 can both be real classes, unless one of them is only ever predicted.
        if len(codes) > 1 and (isinstance(key, str) or not support[codes].all())
    ]
    explained = answers_naming_a_class(answer_findings(model)) if found else set()
    # If other answers are sentences, "cat." is treated as one too, not as a variant spelling.
    if explained.difference(names[code] for codes in found for code in codes):
        rest = ([code for code in codes if names[code] not in explained] for codes in found)
        found = [codes for codes in rest if len(codes) > 1]
    if found:
        sets = [listed([quoted(names[code]) for code in codes]) for codes in found[:3]]
        more = f", and {len(found) - 3:,} more such sets" if len(found) > 3 else ""
        text = (
            f"Labels that look alike are counted apart: {'; '.join(sets)}{more}. If they are one "
            f"class, join them with {option('rename')}."
        )
        codes = [code for codes in found for code in codes]
        # A spelling that only one side uses makes a miss of each of its rows.
        is_one_sided = (support[codes] == 0) | (model.counts.predicted[codes] == 0)
        rows = (support + model.counts.predicted)[codes][is_one_sided].sum()
        is_unread = rows >= MATERIAL_SHARE * model.counts.total
        names = names_of(model.classes, codes)
        yield Finding("similar-labels", "warning", names, text, None if is_unread else "input")


def _near_misses(model: ModelAnalysis) -> Iterator[Finding]:
    """Find classes that `ignore` or `rename` names with a slightly different spelling."""
    options, names = model.options, model.classes.names
    new_names = set(map(str, options.rename.values()))
    for flag, labels in ((option("ignore"), options.ignore), (option("rename"), options.rename)):
        given = set(map(str, labels))
        spellings = {_normalised(each): each for each in sorted(given)}
        meant = given | new_names
        for code in model.counts.support.nonzero()[0] if given else ():
            name = names[code]
            if name not in meant and (spelling := spellings.get(_normalised(name))):
                text = f"{flag} {quoted(spelling)} does not match the class {quoted(name)}."
                yield Finding("similar-labels", "note", (name,), text)


def _normalised(name: str) -> str | float:
    """Remove a label's differences in case, character width, spacing and closing punctuation."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    plain = plain.strip(_TRIMMINGS) or plain
    number = as_number(name)
    if number is None and plain != name and str(as_number(plain)) == plain:
        number = as_number(plain)
    return _SEPARATORS.sub(" ", plain) if number is None else number


def _placeholders(model: ModelAnalysis) -> Iterator[Finding]:
    classes, counts = model.classes, model.confusion.row_counts
    # In an array such a label is deliberate, unless `astype(str)` made it from a missing value.
    suspects = _PLACEHOLDERS if model.predictions.input.origin.textual else {"nan", "<NA>"}
    suspects = suspects - {"-"} if "+" in classes.codes else suspects
    codes = [
        code
        for code, name in enumerate(classes.names)
        if (name in suspects or name.isspace()) and code >= classes.declared
    ]
    if codes:
        rows = (counts.support + counts.predicted - counts.tp)[codes].sum()
        effect = (
            "counts as a class. To leave out rows with such an actual label, pass it to "
            + option("ignore")
            if counts.support[codes].any()
            else f"counts as a wrong answer. Only an empty value is left to {option('missing')}"
        )
        labels = listed([quoted(classes.names[code]) for code in codes])
        text = f"{labels} ({counted(rows, 'row')}) may mean missing, but {effect}."
        yield maybe_missing(model, codes, text)


def maybe_missing(model: ModelAnalysis, codes: Sequence[int], text: str) -> Finding:
    """A placeholder stops no decision if the model predicts and confuses it like any class."""
    counts, names = model.counts, names_of(model.classes, codes)
    is_doubtful = any(
        counts.support[code]
        and not (counts.tp[code] and (name == "None" or counts.fp[code] or counts.fn[code]))
        for code, name in zip(codes, names, strict=True)
    )
    return Finding("maybe-missing", "warning", names, text, None if is_doubtful else "input")


def _total_row(model: ModelAnalysis) -> Iterator[Finding]:
    classes, counts = model.classes, model.confusion.row_counts
    for code, name in enumerate(classes.names) if model.predictions.input.origin.name else ():
        # A total is one row or, with a count column, as many rows as all the others together.
        is_alone = counts.support[code] in (1, counts.total / 2)
        if code >= classes.declared and _TOTAL.fullmatch(name) and is_alone:
            text = (
                f"The actual label {quoted(name)} counts as a class, but may be a total row. If "
                f"so, leave it out with {to_paste('ignore', [name])}."
            )
            yield Finding("total-row", "warning", (name,), text)
