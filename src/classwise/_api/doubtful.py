"""A doubtful reading of the input stops a decision, and is announced where a program reads it."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import listed
from classwise._inputs.options import CODES
from classwise._results.figures import Finding, reading_warnings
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


def refuse_doubtful_models(names: Sequence[str], reports: Sequence[Report]) -> None:
    owners: dict[Finding, list[str]] = {}
    for name, report in zip(names, reports, strict=True):
        for each in reading_warnings(report.misreads):
            owners.setdefault(each, []).append(name)
    refuse_doubtful(
        replace(each, text=f"For {listed(own, 4)}: {each.text}") for each, own in owners.items()
    )


def warn_if_doubtful(findings: Iterable[Finding], *, stacklevel: int = 3) -> None:
    for each in reading_warnings(findings):
        text = f"{each.text}\nIf the input is meant so, pass {option('accept', each.code)}."
        warnings.warn(text, stacklevel=stacklevel)
