"""A doubtful reading of the input stops a decision, and is announced where a program reads it."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import listed
from classwise._inputs.options import CODES
from classwise._results.figures import Finding, for_models, reading_warnings, unaccepted
from classwise._results.report import Report

_MOST_SHOWN = 3


def accepted_codes(accept: object) -> tuple[str, ...]:
    return () if accept is None else tuple(CODES.check("accept", accept))


def refuse_doubtful(findings: Iterable[Finding]) -> None:
    if doubts := reading_warnings(findings):
        codes = list(dict.fromkeys(each.code for each in doubts))
        raise InputError(
            "The input may be misread, so nothing was decided.\n"
            + "".join(f"{each.text}\n" for each in doubts[:_MOST_SHOWN])
            + f"If the input is meant as it was read, pass {to_paste('accept', codes)}."
        )


def refuse_doubtful_models(
    names: Sequence[str], reports: Sequence[Report], *, is_paired: bool
) -> None:
    owners: dict[Finding, list[str]] = {}
    for name, report in zip(names, reports, strict=True):
        for each in reading_warnings(report.about_input):
            owners.setdefault(each, []).append(name)
    found = [for_models(x, own) for x, own in owners.items()]
    # Paired rows share one set of weights.
    found += () if is_paired else _weights_differ(names, reports)
    refuse_doubtful(unaccepted(found, *(each.settings for each in reports)))


def _weights_differ(names: Sequence[str], reports: Sequence[Report]) -> Iterator[Finding]:
    """The weights of strata or of a prevalence are left aside: they make sides more alike."""
    sides = [(name, x) for name, x in zip(names, reports, strict=True) if not x.is_restated]
    weighted = [name for name, each in sides if each.weighted]
    if 0 < len(weighted) < len(sides):
        text = (
            f"Only the rows of {listed(weighted, 4)} are weighted, and the weights alone can pass "
            f"for a change. Give every model the same {option('weight')}."
        )
        yield Finding("weights-differ", "warning", (), text)


def warn_if_doubtful(findings: Iterable[Finding], *, stacklevel: int = 3) -> None:
    for each in reading_warnings(findings):
        text = f"{each.text}\nIf the input is meant so, pass {option('accept', each.code)}."
        warnings.warn(text, stacklevel=stacklevel)
