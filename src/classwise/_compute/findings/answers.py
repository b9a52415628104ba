"""Findings about answers that are sentences: what was read from them, or what could be."""

from collections.abc import Iterable, Iterator
from statistics import median

from classwise._common.errors import option
from classwise._common.findings import Category
from classwise._common.words import apart, counted, listed, quoted
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding, Severity
from classwise._results.naming import names_of
from classwise._tally.labels.extraction import OTHERS
from classwise._tally.labels.statements import Extractor

# Shares of rows whose answer names no class. A model may well refuse some questions, so the first
# only gets a warning. Beyond the second, the fault is more likely in the reading.
_MANY_UNCLEAR, _TOO_MANY_UNCLEAR = 0.05, 0.25
# Misreading this share of the rows could decide a comparison.
TELLING_SHARE = 0.01
# Without `extract`, no more than twice this many answers are read to see what it would gain.
_MOST_READ = 1000
# Without a pattern, and with one.
_PATTERN_ADVICE = (
    "If the answers follow a format, describe it with {}.",
    "Check that the first group of {} holds the class.",
)
# Predictions with so many more words than the classes have are sentences, not other spellings.
_MORE_WORDS = 2


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    if model.options.extracts:
        yield from _extracted(model)
    elif model.predictions.input.has_predictions:
        yield from _answers_in_text(model)


def explained(found: Iterable[Finding]) -> set[str]:
    """The answers that are known to name a class, which no other finding need bring up."""
    return {name for each in found if each.code == "answers-in-text" for name in each.classes}


def no_overlap(model: ModelAnalysis) -> Iterator[Finding]:
    classes, counts = model.classes, model.confusion.row_counts
    (codes,) = counts.predicted.nonzero()
    if counts.support[codes].any() or not model.predictions.input.has_predictions:
        return
    # The findings on sentences and on their extraction already give the cause.
    if len(codes) and not any(findings(model)):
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
    options = model.options
    renamed = ((x, classes.find(to)) for x, to in {**options.rename, **options.rename_pred}.items())
    names = [(classes.labels[code], code) for code in real]
    names += [(name, code) for name, code in renamed if code is not None and code in real]
    names += ((x, len(classes)) for x in (*options.ignore, options.abstain) if x is not None)
    extractor = Extractor(names)
    strays = sorted(set(range(len(classes))).difference(real), key=lambda x: -counts.predicted[x])
    step = -(-len(strays) // _MOST_READ)
    # The commonest answers stand for themselves, and a systematic sample for the others.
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
    category: Category | None = None if after - before >= TELLING_SHARE else "input"
    yield Finding("answers-in-text", "warning", names_of(classes, sorted(named)), text, category)
