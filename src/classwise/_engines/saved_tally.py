"""A tally as a document. Its keys are a promise: add to them, never change them."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from classwise._common.arrays import Array, code_type
from classwise._common.errors import InputWarning
from classwise._engines.running import Running
from classwise._inputs.batch import Batch, Origin
from classwise._inputs.coding import Coded
from classwise._inputs.incidents import Incident, Incidents
from classwise._inputs.labels import natural_order
from classwise._inputs.options import Options
from classwise._inputs.weights import Weights
from classwise._results.documents import Document, stamped
from classwise._tally.cells import Cells
from classwise._tally.census import Census, Counts

_OPTIONS = (
    *("classes", "score_classes", "ignore", "leave_out", "average_over", "missing"),
    *("score_kind", "metrics", "level", "seed"),
)
_CODED = ("truth", "pred", "by", "cluster")


def tally_document(running: Running) -> Document:
    """With NumPy arrays in place of long lists."""
    options = {name: getattr(running.options, name) for name in _OPTIONS}
    content: Document = {
        "options": options | {"rename": list(running.options.rename.items())},
        "arguments": running.roles,
        "length": running.length,
        "score_columns": running.origin.score_columns,
        "notes": running.origin.notes,
        "counts": running.census and _census_entry(running.census),
        "batches": [_batch_entry(batch) for batch in running.batches() or ()],
    }
    if running.origin.warnings:
        content["warnings"] = list(map(list, running.origin.warnings))
    if not running.options.rename_pred and not running.images:
        return stamped("tally", content)
    # A reader of format 1 would neither rename later batches nor keep their images apart.
    content["options"]["rename_pred"] = list(running.options.rename_pred.items())
    return stamped("tally", content | {"images": running.images, "pools": running.pools}, 2)


def tally_json(running: Running) -> str:
    return json.dumps(tally_document(running), default=_listed) + "\n"


def running_from(document: Document) -> Running:
    options = document["options"]
    batches = tuple(map(_batch, document["batches"]))
    renames = {name: dict(options.get(name, ())) for name in ("rename", "rename_pred")}
    return Running(
        options=Options.of(options | renames),
        census=document["counts"] and _census(document["counts"]),
        origin=Origin(
            score_columns=tuple(document["score_columns"]),
            notes=tuple(document["notes"]),
            warnings=tuple(InputWarning(*each) for each in document.get("warnings", ())),
        ),
        roles=tuple(document["arguments"]),
        length=document["length"],
        kept=(batches, None) if batches else None,
        images=document.get("images", 0),
        pools=document.get("pools", 0),
    )


def _listed(values: Array) -> Any:
    """Strict JSON has no NaN or infinity, so those are spelled as text, which NumPy reads back."""
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return values.tolist()
    return np.where(np.isfinite(values), values.astype(object), values.astype(str)).tolist()


def _census_entry(census: Census) -> Document:
    cells = census.counts.cells
    return {
        "labels": dict(census.counts.labels),
        "spellings": {role: natural_order(each) for role, each in census.spellings.items()},
        "keys": dict(cells.keys),
        **{name: getattr(cells, name) for name in ("rows", "weight", "squares")},
        "incidents": [[*key, asdict(each)] for key, each in census.incidents.found.items()],
        **{
            name: getattr(census, name) for name in ("width", "weighted", "has_confidence", "order")
        },
    }


def _census(entry: Document) -> Census:
    keys = {role: np.array(key, np.intp) for role, key in entry["keys"].items()}
    cells = Cells(keys, *(np.array(entry[name], float) for name in ("rows", "weight", "squares")))
    return Census(
        parts=(Counts.merged([(cells, entry["labels"])]),),
        incidents=Incidents(
            {(why, role): Incident(**each) for why, role, each in entry["incidents"]}
        ),
        width=entry["width"],
        weighted=entry["weighted"],
        has_confidence=entry["has_confidence"],
        order=tuple(entry["order"]),
        spellings={role: frozenset(each) for role, each in entry["spellings"].items()},
    )


def _batch_entry(batch: Batch) -> Document:
    coded = {role: getattr(batch, role) for role in _CODED}
    return {
        **{role: {"codes": c.codes, "values": list(c.values)} for role, c in coded.items() if c},
        **{name: getattr(batch, name) for name in ("scores", "confidence", "kept")},
        **vars(batch.weights),
    }


def _batch(entry: Document) -> Batch:
    def array(name: str, kind: type = float) -> Array | None:
        values = entry[name]
        return (
            values if values is None or isinstance(values, np.ndarray) else np.array(values, kind)
        )

    coded: Any = {
        role: Coded(np.asarray(each["codes"], code_type(len(each["values"]))), each["values"])
        for role in _CODED
        if (each := entry.get(role))
    }
    return Batch(
        **coded,
        scores=array("scores"),
        confidence=array("confidence"),
        weights=Weights(array("count"), array("weight")),
        kept=array("kept", bool),
    )
