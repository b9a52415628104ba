"""The record of how a report was made, which is stored with it."""

from typing import Any

from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._tally.evidence import Evidence
from classwise._version import __version__


def settings_of(evidence: Evidence, options: Options) -> dict[str, Any]:
    origin, scoring, classes = evidence.intake.origin, evidence.scoring, evidence.classes
    return {
        "version": __version__,
        "source": origin.name,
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
