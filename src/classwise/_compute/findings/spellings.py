"""Findings about labels that may not be what they seem."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from classwise._common.errors import option, to_paste
from classwise._common.words import counted, listed, quoted
from classwise._compute.findings import answers
from classwise._inputs.labels import as_number
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.naming import names_of

_PLACEHOLDERS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "None", "null", "NULL", "-", "?"}
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|gesamt|summe):?|all", re.IGNORECASE)
_SEPARATORS = re.compile(r"(?<=[^\W_])[\s_-]+(?=[^\W_])")
_TRIMMINGS = " \t\r\n.,;:!?'\"`*“”‘’。\u200b\ufeff"  # noqa: RUF001


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    yield from twins(model)
    yield from _near_misses(model)
    yield from _placeholders(model)
    yield from _total_row(model)


def twins(model: ModelAnalysis) -> Iterator[Finding]:
    names, support = model.classes.names, model.counts.support
    alike = defaultdict(list)
    for code, name in enumerate(names):
        alike[_outline(name)].append(code)
    found = [
        codes
        for outline, codes in alike.items()
        # 1.1 and 1.10 can both be real classes, unless one of them is only ever predicted.
        if len(codes) > 1 and (isinstance(outline, str) or not support[codes].all())
    ]
    explained = answers.explained(answers.findings(model)) if found else set()
    # Among answers that are sentences, "cat." is one more. Alone, it may as well be a spelling.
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
        is_unread = rows >= answers.TELLING_SHARE * model.counts.total
        names = names_of(model.classes, codes)
        yield Finding("similar-labels", "warning", names, text, None if is_unread else "input")


def _near_misses(model: ModelAnalysis) -> Iterator[Finding]:
    """Classes that an option was probably meant for, but spelled another way."""
    options, names = model.options, model.classes.names
    new_names = set(map(str, options.rename.values()))
    for flag, labels in ((option("ignore"), options.ignore), (option("rename"), options.rename)):
        given = set(map(str, labels))
        spellings = {_outline(each): each for each in sorted(given)}
        meant = given | new_names
        for code in model.counts.support.nonzero()[0] if given else ():
            name = names[code]
            if name not in meant and (spelling := spellings.get(_outline(name))):
                text = f"{flag} {quoted(spelling)} does not match the class {quoted(name)}."
                yield Finding("similar-labels", "note", (name,), text)


def _outline(name: str) -> str | float:
    """What is left of a label without its case, width, spacing and closing punctuation."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    plain = plain.strip(_TRIMMINGS) or plain
    number = as_number(name)
    if number is None and plain != name and str(as_number(plain)) == plain:
        number = as_number(plain)
    return _SEPARATORS.sub(" ", plain) if number is None else number


def _placeholders(model: ModelAnalysis) -> Iterator[Finding]:
    classes, counts = model.classes, model.confusion.row_counts
    # In memory a placeholder is meant, unless `astype(str)` made it from a missing value.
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
    """A placeholder that the model finds, and also confuses with others, behaves as a class."""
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
        # One row, or under a count column as many as all the others together.
        is_alone = counts.support[code] in (1, counts.total / 2)
        if code >= classes.declared and _TOTAL.fullmatch(name) and is_alone:
            text = (
                f"The actual label {quoted(name)} counts as a class, but may be a total row. If "
                f"so, leave it out with {to_paste('ignore', [name])}."
            )
            yield Finding("total-row", "warning", (name,), text)
