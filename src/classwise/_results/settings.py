"""The record of how a report was made, which is stored with it."""

import io
import os
from typing import Any

from classwise._common.words import visible
from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._tally.evidence import Evidence
from classwise._version import __version__


def settings_of(evidence: Evidence, options: Options) -> dict[str, Any]:
    origin, scoring, classes = evidence.intake.origin, evidence.scoring, evidence.classes
    return {
        "version": __version__,
        "source": origin.name,
        "truth_file": _file_name(options.truth_file),
        **{role: origin.columns.get(role) for role in COLUMN_ROLES},
        "scores": list(origin.score_columns),
        "score_classes": [classes.names[code] for code in scoring.classes] if scoring else [],
        "score_kind": scoring.kind if scoring else None,
        "weighted": evidence.weighted,
        "clustered": "cluster" in evidence.cells.keys,
        "rule": options.rule is not None,
        "declared": list(classes.names[: classes.declared]),
        "leave_out": sorted(classes.leave_out),
        "average_over": classes.average_over,
        "missing": options.missing,
        "metrics": list(options.metrics),
        "level": options.level,
        "seed": options.seed,
        "remarks": list(origin.remarks),
    }


def _file_name(source: object) -> str | None:
    """As messages give it. A table in memory has none."""
    name = getattr(source, "name", None) if isinstance(source, io.IOBase) else source
    return visible(os.fsdecode(name)) if isinstance(name, str | os.PathLike) else None
