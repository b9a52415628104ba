"""The function that a Hugging Face `Trainer` calls to score an evaluation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from classwise._api.tally import Tally
from classwise._common.arrays import Array
from classwise._common.errors import InputError
from classwise._inputs.containers import as_column, is_collection
from classwise._inputs.labels import as_integer
from classwise._inputs.options import as_list

_PADDING = -100


def compute_metrics(classes: Any = None, **options: Any) -> "_Metrics":
    """The `compute_metrics` for a Hugging Face `Trainer`. It returns what `Evaluation.flat` does.

    It takes logits, or class ids if they are already chosen, for sequences or for tokens. Labels
    of -100 are padding, and are left out.

    Args:
        classes: The class names by id: a list, or a mapping such as `model.config.id2label`.
        options: As for `Tally`, such as `metrics=["macro_f1", "recall"]` or `leave_out="O"`.
            `score_kind` is "logit" unless it is given.
    """
    options = {"score_kind": "logit"} | options
    ignored = options.get("ignore")
    options["ignore"] = [_PADDING, *([] if ignored is None else as_list(ignored))]
    if classes is not None:
        renamed = options.get("rename") or {}
        names = {at: renamed.get(name, name) for at, name in _names_by_id(classes).items()}
        distinct = list(dict.fromkeys(names.values()))
        options |= {"classes": distinct, "rename": names, "score_classes": list(names)}
    return _Metrics(Tally(**options))


@dataclass(eq=False)
class _Metrics:
    empty: Tally
    # The batches of an evaluation that is under way.
    earlier: Tally | None = field(default=None, repr=False)

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """With `batch_eval_metrics`, a Trainer passes each batch, and flags the last one."""
        if hasattr(prediction, "label_ids"):
            prediction = prediction.predictions, prediction.label_ids
        # Taken first, so that a refused batch leaves nothing behind for the next evaluation.
        tally, self.earlier = self.earlier or self.empty + self.empty, None
        for batch in _batches(*prediction[:2]):
            outputs, truth = map(_first_array, batch)
            tally.update(truth, **{"pred" if _are_ids(outputs, truth) else "scores": outputs})
        if compute_result:
            return tally.result().flat()
        self.earlier = tally
        return {}


def _names_by_id(classes: Any) -> dict[int, Any]:
    if not isinstance(classes, Mapping):
        return dict(enumerate(as_list(classes)))
    # A configuration that was read as plain JSON has text for keys.
    names = {as_integer(str(key)): name for key, name in classes.items()}
    if names.keys() != set(range(len(classes))):
        raise InputError("classes maps the ids 0, 1, 2 and so on to names, as id2label does.")
    return {at: names[at] for at in range(len(names))}


def _batches(outputs: Any, truth: Any) -> Iterable[tuple[Any, Any]]:
    """Without `eval_do_concat_batches`, a Trainer passes lists with an array for each batch."""
    is_split = isinstance(truth, list) and any(getattr(x, "ndim", 0) for x in truth[:1])
    return zip(outputs, truth, strict=True) if is_split else [(outputs, truth)]


def _first_array(part: Any) -> Array:
    """A model may return hidden states and the like after its logits."""
    if isinstance(part, tuple) and part and is_collection(part[0]):
        part = part[0]
    return np.asarray(as_column(part, "Each part of a Trainer's prediction"))


def _are_ids(outputs: Array, truth: Array) -> bool:
    return outputs.dtype.kind != "f" or (outputs.shape == truth.shape and not (outputs % 1).any())
