"""The terms of an evaluation: the options that shaped its figures, which two sides must share.

Every declared option is recorded, and must be the same on both sides, unless a list here says
otherwise. A new option is therefore safe until someone decides that it may differ.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import counted, listed, quoted
from classwise._inputs.costs import with_costs_read
from classwise._inputs.grouping import clashing_edges
from classwise._inputs.options import DECLARED, Options
from classwise._results.report import Report

# These say where one side's file keeps things, or what to show. A saved report has no use for them.
_OF_THE_FILE = frozenset(
    {"truth", "pred", "scores", "confidence", "id", "truth_file", "matrix", "rows", "no_header"}
    | {"skip_lines", "separator", "encoding", "sheet", "score_classes", "label_separator"}
    | {"run", "run_per_file", "metrics", "level", "seed", "keep_rows", "accept"}
)
# These belong to one model or to its rows, so two sides may differ in them. A command gives them
# to every file, so there they concern a saved report too.
_OF_THE_MODEL = frozenset(
    {"count", "rename_pred", "extract", "extract_pattern", "score_kind", "rule", "threshold"}
    | {"positive", "abstain", "missing", "exact_labels", "classes", "strata", "stratum_sizes"}
    | {"fold"}
)
# These name a column, which each side's file may call what it likes.
_ANY_COLUMN = ("weight", "cluster", "count", "strata")
# Where the rows of both sides are at hand, these may choose or describe them differently.
_OF_THE_SAMPLE = ("where", "cluster", "weight")
# Reports had these in their settings, under these keys, before they recorded their options.
_IN_OLDER_SETTINGS = {
    **{name: name for name in (*_ANY_COLUMN, "leave_out", "average_over", "missing", "rule")},
    **{name: name for name in ("multilabel", "threshold", "positive", "abstain", "prevalence")},
    **{name: name for name in ("extract", "extract_pattern", "stratum_sizes", "by")},
    "classes": "declared",
}
# These act on the labels, which a matrix holds.
_OF_THE_LABELS = ("rename", "rename_pred", "ignore", "extract", "abstain")
_OF_THE_MATRIX = (*_OF_THE_LABELS, "classes", "leave_out", "average_over", "prevalence", "costs")
_DEFAULTS = Options()


def recorded(options: Options) -> dict[str, Any]:
    """Each option that is not at its default, as a document holds it."""
    options = with_costs_read(options)
    given, defaults = vars(options), vars(_DEFAULTS)
    return {
        name: _file(name, value) if DECLARED[name].value.file else _plain(value)
        for name in DECLARED
        if (value := given[name]) is not (default := defaults[name])
        if (default is None or value != default) and name != "keep_rows"
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list | frozenset):
        return [_plain(each) for each in value]
    return value if isinstance(value, bool | int | float | str) else str(value)


def _file(name: str, value: Any) -> Any:
    """Costs and rules go by their content, since a file may be renamed or rewritten."""
    if name == "costs":
        return value.entry()
    if name == "rule":
        rule = getattr(value, "rule", value)
        return f"{zlib.crc32(json.dumps(rule.to_dict(), sort_keys=True).encode()):08x}"
    return os.fsdecode(value) if isinstance(value, str | os.PathLike) else True


def terms_of(report: Report) -> dict[str, Any]:
    """The recorded options, and what the settings show of arrays and of older documents."""
    settings = report.settings
    entry = settings.entry()
    shown = {
        name: entry[key]
        for name, key in _IN_OLDER_SETTINGS.items()
        if entry.get(key) not in (None, [], getattr(_DEFAULTS, name)) and entry[key] is not False
    }
    implied = {
        "weight": settings.weighted and not report.is_restated,
        "cluster": settings.clustered,
        "by": bool(report.groups),
        "threshold": settings.thresholds,
    }
    found = {name: x for name, x in implied.items() if x} | shown
    found |= settings.options or settings.restated_with or {}
    # The settings spell these as the classes do.
    return found | {name: shown[name] for name in ("leave_out", "prevalence") if name in shown}


def is_older(report: Report) -> bool:
    """Whether it was saved before reports recorded their options."""
    return report.settings.options is None


def unmet(report: Report, options: Options) -> list[str]:
    """Those of the options given now that would have changed a saved report's figures."""
    saved, given = terms_of(report), recorded(options)
    return [
        name
        for name, value in given.items()
        if name not in _OF_THE_FILE
        and not _are_same(name, value, saved.get(name))
        and _would_change(name, value, report)
    ]


def _are_same(name: str, one: Any, other: Any) -> bool:
    if one is None or other is None or name in _ANY_COLUMN:
        return (one is None) == (other is None)
    if name == "by":
        return other is True or _text(one).casefold() == _text(other).casefold()
    if name in ("ignore", "leave_out"):
        return set(map(str, one)) == set(map(str, other))
    if name == "threshold" and isinstance(other, Mapping) and not isinstance(one, Mapping):
        return set(other.values()) == {one}
    return bool(one == other) or _text(one) == _text(other)


def _text(value: Any) -> str:
    """The command gives labels as text, where Python may give numbers."""
    if isinstance(value, Mapping):
        return ", ".join(sorted(f"{key}={_text(each)}" for key, each in value.items()))
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _would_change(name: str, value: Any, report: Report) -> bool:
    """Whether an option matters to a report that was made without it, or with another value."""
    classes, counts, settings = report.classes, report.counts, report.settings
    saved = terms_of(report).get(name)
    actual = [classes.names[code] for code in counts.support.nonzero()[0]]
    match name:
        case "ignore":
            codes = map(classes.find, value)
            return any(code is not None and counts.support[code] for code in codes)
        case "rename" | "rename_pred":
            known = {each.casefold() for each in classes.names}
            pairs = ((old, new) for old, new in value.items() if old != str(new))
            return any(
                old.casefold() in known and str(new) != str((saved or {}).get(old))
                for old, new in pairs
            )
        case "extract":
            return bool(counts.predicted[counts.support == 0].any())
        case "classes":
            return saved is not None or [x for x in map(str, value) if x in actual] != actual
        case "positive":
            # Without a threshold it decides only whose score a single column is.
            own = settings.score_classes
            is_single = bool(own) and len(settings.scores) < 2
            return settings.threshold is not None or (
                is_single and classes.find(value) != classes.find(own[-1])
            )
        case "score_kind":
            return settings.score_kind not in (None, value)
        case "abstain":
            return saved is not None or classes.find(value) is not None
        case "exact_labels":
            return any(each.code == "merged-labels" for each in report.input_findings)
        case "missing":
            has_misses = any(each.code == "missing-answers" for each in report.input_findings)
            return value == "drop" and has_misses
        case "costs" if saved and isinstance(value, list):
            # A bare grid follows the order of the classes.
            names = [each for each in classes.names if each in saved]
            return value != [[saved[row].get(column) for column in names] for row in names]
        case "fold":
            return not report.is_cross_validated
        case "bins":
            # The groups themselves are matched once both sides have them.
            return False
    return True


def follows_from_counts(name: str, report: Report) -> bool:
    """Whether the matrix alone shows what an option would have done to a report's rows."""
    saved = terms_of(report)
    is_plain = not (
        report.weighted or report.runs or report.is_cross_validated or report.classes.sets
    )
    if not (is_plain and report.selection.has_answers) or "cluster" in saved:
        return False
    if name in ("rename", "rename_pred"):
        # Renaming comes before the other steps, and adds up the scores of the classes it joins.
        is_from_scores = report.settings.score_kind and not report.settings.pred
        return not (is_older(report) or is_from_scores or saved.keys() & _OF_THE_LABELS)
    return name in _OF_THE_MATRIX and (name not in saved or name not in ("abstain", "extract"))


def shared_options(report: Report) -> Options:
    """Those of its options that the other side of a comparison should have too, and could."""
    terms = terms_of(report)
    names = (x for x in _OF_THE_MATRIX if x in terms and (x == "extract" or x not in _OF_THE_MODEL))
    return Options.of({name: terms[name] for name in names})


def cannot_apply(name: str, report: Report, subject: str) -> InputError:
    saved = terms_of(report).get(name)
    if is_older(report) and (name not in _IN_OLDER_SETTINGS or saved is True):
        how = f"is from an earlier classwise, which did not record {option(name)}"
    else:
        how = f"was saved {'without' if saved is None else 'with a different'} {option(name)}"
    return InputError(
        f"{subject} {how}, and its counts cannot be restated for it.\nGive its predictions, or "
        f"save it again with the same {option(name)}."
    )


def refuse_other_terms(
    first: Report, second: Report, names: tuple[str, str], *, have_rows: bool
) -> None:
    """Pairing checks the rows themselves, so this is for sides that meet only as figures."""
    for (one, other), (name, other_name) in (
        ((first, second), names),
        ((second, first), names[::-1]),
    ):
        for term in _terms_lacking(one, other):
            if term not in _OF_THE_SAMPLE or not have_rows:
                raise InputError(
                    f"{name} and {other_name} were evaluated with different {option(term)}, so "
                    f"their figures cannot be compared. Evaluate both with the same {option(term)}."
                )
        if is_older(one) and (new := _classes_lacking(one, other)):
            raise InputError(
                f"{name} has no rows of {listed([*map(quoted, new)], 4)}, and is from an earlier "
                f"classwise, which did not record whether {option('ignore')} or {option('rename')} "
                "removed them.\nGive its predictions, or save it again."
            )


def refuse_other_groups(
    baseline: Report, candidate: Report, names: tuple[str, str], *, have_rows: bool
) -> None:
    """On different rows, a group can be compared only with the group of the same name."""
    if candidate.groups and not baseline.groups:
        raise InputError(
            f"{names[0]} was evaluated without {option('by')}, so it has no groups to compare with "
            f"those of {names[1]}. Evaluate both with the same {option('by')}."
        )
    if have_rows or not candidate.groups:
        return
    edges = clashing_edges(baseline.groups, candidate.groups)
    bins = [terms_of(each).get("bins") for each in (baseline, candidate)]
    if edges or (bins[0] != bins[1] and not baseline.groups.keys() & candidate.groups.keys()):
        way = to_paste("bins", edges) if edges else f"the same {option('bins')}"
        raise InputError(
            f"{names[0]} and {names[1]} are cut into different bins. Evaluate both with {way}."
        )


def _terms_lacking(one: Report, other: Report) -> Iterator[str]:
    """The options of one side that the other should have had too."""
    theirs = terms_of(other)
    for name, value in terms_of(one).items():
        is_free = name in _OF_THE_FILE or name in _OF_THE_MODEL or name == "by"
        if is_free or _are_same(name, value, theirs.get(name)):
            continue
        if name == "rename":
            # The same label may be spelt otherwise in each file, and renamed to suit.
            value = {old: new for old, new in value.items() if old not in theirs.get(name, ())}
        if _would_change(name, value, other):
            yield name


def _classes_lacking(one: Report, other: Report) -> list[str]:
    own = {one.classes.names[code] for code in one.counts.support.nonzero()[0]}
    return [
        x
        for code in other.counts.support.nonzero()[0]
        if (x := other.classes.names[code]) not in own
    ]


def counting_misses(report: Report, name: str) -> Report:
    """The report with a miss for each row that `missing="drop"` left out for want of an answer."""
    if report.with_misses is not None:
        return report.with_misses.accepting(report.settings.accept)
    if not report.unanswered_left_out:
        return report
    raise InputError(
        f"{name} was evaluated with {option('missing', 'drop')}, which left out "
        f"{counted(round(report.unanswered_left_out), 'row')} that it may not have answered. Here "
        f"they count as misses, so evaluate it again with {option('missing', 'wrong')}."
    )


def unanswered_alike(reports: Sequence[Report], names: Sequence[str]) -> list[Report]:
    """For a baseline and a candidate on different rows, where a blank has no counterpart.

    Unanswered rows stay out only while the candidate drops no larger a share than the baseline.
    """
    before, after = (x.unanswered_left_out / (x.rows + x.unanswered_left_out) for x in reports)
    # An older report does not say which of the rows that it left out lacked an answer.
    if after > (0 if is_older(reports[0]) else before):
        return list(map(counting_misses, reports, names))
    if reports[1].settings.missing == "wrong" and reports[0].with_misses is not None:
        return [counting_misses(reports[0], names[0]), reports[1]]
    return list(reports)
