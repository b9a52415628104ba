"""Findings about answers that are sentences: what was read from them, or what could be."""

from collections.abc import Iterable, Iterator

from classwise._common.errors import option
from classwise._common.words import apart, counted, listed, quoted
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.findings.naming import names_of
from classwise._tally.labels.extraction import Extractor

# More rows than this share without a class call the reading into doubt, not only the model.
_MANY_UNCLEAR = 0.05


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    if model.options.extracts:
        yield from _extracted(model)
    elif model.predictions.input.has_predictions:
        yield from _answers_in_text(model)


def explained(found: Iterable[Finding]) -> set[str]:
    """The answers that are known to name a class, which no other finding need bring up."""
    return {name for each in found if each.code == "answers-in-text" for name in each.classes}


def _extracted(model: ModelAnalysis) -> Iterator[Finding]:
    readings = model.predictions.input.extracted
    unclear = [each for each in readings if each.read_as is None]
    missed = sum(each.rows for each in unclear)
    said = []
    if read := sum(each.rows for each in readings) - missed:
        said.append(f"In {counted(read, 'row')}, the class was read from a longer answer.")
    if unclear:
        said.append(
            f"In {counted(missed, 'row')}, the answer names no one class, and counts as a miss: "
            f"{listed([quoted(each.answer) for each in unclear], 3)}."
        )
    if said:
        is_doubtful = missed > _MANY_UNCLEAR * model.rows
        yield Finding("extracted", "warning" if is_doubtful else "note", (), " ".join(said))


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
    strays = ((x, classes.labels[x]) for x in set(range(len(classes))).difference(real))
    read = {code: extractor.read(label) for code, label in strays if isinstance(label, str)}
    cells = model.confusion.matrix_cells
    pairs = zip(cells.keys["actual"].tolist(), cells.keys["predicted"].tolist(), strict=True)
    is_right = [read.get(predicted) == actual for actual, predicted in pairs]
    if not any(is_right):
        return
    named = [code for code, found in read.items() if found not in (None, len(classes))]
    example = max(named, key=lambda code: (counts.predicted[code], -code))
    before = counts.tp.sum() / counts.total
    after = before + cells.weight[is_right].sum() / counts.total
    text = (
        f"In {counted(model.confusion.row_counts.predicted[named].sum(), 'row')}, the answer is no "
        f"class but names one, as {quoted(classes.names[example])} does. These count as misses. "
        f"{option('extract', True)} reads them, and gives an accuracy of {apart(after, before)} in "
        f"place of {apart(before, after)}."
    )
    yield Finding("answers-in-text", "warning", names_of(classes, sorted(named)), text)
