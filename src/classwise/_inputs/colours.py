"""Masks that were read as colour images, whose channels would each count as a pixel."""

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, option
from classwise._inputs.options import Options

_CHANNELS = (3, 4)
_SAMPLED = 1_000_000
# Fewer pixels than this may be alike in all channels by chance.
_TELLING_PIXELS = 100


def refuse_colours(truth: Array, pred: Array, options: Options) -> None:
    """Refuse RGB masks. A volume may be three wide too, so the values must look like colours."""
    if truth.ndim < 3 or truth.shape != pred.shape or not truth.size or options.classes:
        return
    if not {truth.dtype.kind, pred.dtype.kind} <= set("iuf"):
        return
    for axis in (-1, 1) if truth.ndim == 4 else (-1,):
        if truth.shape[axis] not in _CHANNELS:
            continue
        step = 1 + truth.size // _SAMPLED
        actual, predicted = (
            np.moveaxis(each[::step], axis, -1).reshape(-1, truth.shape[axis])
            for each in (truth, pred)
        )
        if _is_palette(actual, options) or (truth.ndim > 3 and _is_grey(actual, predicted)):
            moved = "mask" if axis == -1 else "np.moveaxis(mask, 1, -1)"
            raise InputError(
                f"The masks have the shape {truth.shape}, and axis {axis} seems to hold colour "
                "channels, each of which would count as a pixel. Give each pixel one label, as "
                f"{moved}[..., :3] @ [65536, 256, 1] does.\nIf every element is a label, list "
                f"the labels with {option('classes')}."
            )


def _is_palette(pixels: Array, options: Options) -> bool:
    """Whether the values spread over 0 to 255 as colours do. Class ids count up from 0."""
    values = [x for x in np.unique(pixels).tolist() if not {x, f"{x:g}"} & set(options.ignore)]
    if not values or values[0] < 0 or values[-1] > 255:
        return False
    inner = [x for x in values if 0 < x < 255]
    if not inner:
        return bool(values[-1] == 255)
    return bool(np.median(inner) >= max(32, len(inner)))


def _is_grey(actual: Array, predicted: Array) -> bool:
    is_telling = len(actual) >= _TELLING_PIXELS and np.ptp(actual[:, 0]) > 0
    return bool(is_telling and all((x[:, 1:3] == x[:, :1]).all() for x in (actual, predicted)))
