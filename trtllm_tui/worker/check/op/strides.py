"""The layouts in which an op may get a tensor, and whether it has then read the right values."""

from __future__ import annotations

import math
from typing import Any, Iterator, Sequence

_PADDING = 64  # values, so that each row keeps its alignment
_FAR_OFF = 0.05  # of an output's norm: another order of summing is no mistake


def other_layouts(shape: Sequence[int]) -> Iterator[tuple[str, tuple[int, ...]]]:
    """A description, and the strides. Read as contiguous, none reaches outside its memory."""
    wide = [axis for axis, size in enumerate(shape) if size > 1]
    if len(wide) > 1:
        last = wide[-1]
        yield (
            "a slice of wider rows",
            _strides([size + _PADDING * (axis == last) for axis, size in enumerate(shape)]),
        )
        order = list(range(len(shape)))
        order[wide[-2]], order[last] = last, wide[-2]
        swapped = _strides([shape[axis] for axis in order])
        yield "transposed", tuple(swapped[axis] for axis in order)
    if wide:
        yield "every second value of a larger tensor", tuple(2 * step for step in _strides(shape))


def _strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def differ(results: Sequence[Any], others: Sequence[Any]) -> bool:
    return len(results) != len(others) or any(map(_is_far_off, results, others))


def _is_far_off(result: Any, other: Any) -> bool:
    if result.shape != other.shape:
        return True
    if result.float().equal(other.float()):
        return False
    wanted, got = (tensor.float().double().cpu() for tensor in (result, other))
    finite = wanted.isfinite()
    return not (got[finite] - wanted[finite]).norm() <= _FAR_OFF * wanted[finite].norm()
