"""Tensors between guard zones."""

from __future__ import annotations

from typing import Any, Sequence

import torch

GUARD_BYTES = 4096  # a multiple of TensorRT's alignment

# All ones is NaN in every floating-point type. The second tells a written -1 from the first.
POISONS = (0xFF, 0x5A)


def guard_bytes(*, sanitize: bool) -> int:
    """compute-sanitizer watches the ends of an allocation itself."""
    return 0 if sanitize else GUARD_BYTES


class Guarded:
    """With `strides`, the gaps between the values are guard zones too."""

    def __init__(
        self,
        name: str,
        shape: Any,
        dtype: Any,
        device: Any,
        guard: int,
        strides: Sequence[int] | None = None,
    ) -> None:
        self.name = name
        self._guard = guard
        count = torch.Size(shape).numel()
        self._strides = strides if count else None
        if self._strides:
            count = 1 + sum((size - 1) * step for size, step in zip(shape, self._strides))
        self.size: int = count * torch.empty(0, dtype=dtype).element_size()
        self._all = torch.empty(self.size + 2 * guard, dtype=torch.uint8, device=device)
        self._body = self._all[guard : guard + self.size]
        self._zones = self._all.as_strided((2, guard), (guard + self.size, 1))
        self.tensor = self._laid_out(self._body.view(dtype), shape)
        self.address: int = self._all.data_ptr() + guard
        self._poison = POISONS[0]

    def _laid_out(self, flat: Any, shape: Any) -> Any:
        return flat.as_strided(shape, self._strides) if self._strides else flat.view(tuple(shape))

    @property
    def _gap_byte(self) -> int:
        """Poison that is taken for an index would crash the kernel."""
        return self._poison if self.tensor.is_floating_point() else 0

    def reset(self, poison: int, content: Any = None) -> None:
        self._poison = poison
        self._all.fill_(poison)
        if self._strides:
            self._body.fill_(self._gap_byte)
        if content is not None:
            self.tensor.copy_(content)

    def clear(self) -> None:
        self._body.zero_()

    def holds(self, content: Any) -> bool:
        own = (
            _bytes(self.tensor.clone(memory_format=torch.contiguous_format))
            if self._strides
            else self._body
        )
        return bool(torch.equal(own, _bytes(content.contiguous())))

    def out_of_bounds_write(self) -> str | None:
        """What was written outside the tensor."""
        before, after = (self._zones != self._poison).cpu()
        if after.any():
            return f"wrote up to {int(after.nonzero().max()) + 1} bytes past the end of {self.name}"
        if before.any():
            reach = self._guard - int(before.nonzero().min())
            return f"wrote up to {reach} bytes before the start of {self.name}"
        if self._strides:
            untouched = torch.full_like(self._body, self._gap_byte)
            self._laid_out(untouched.view(self.tensor.dtype), self.tensor.shape).copy_(self.tensor)
            if not torch.equal(untouched, self._body):
                return f"wrote between the values of {self.name}"
        return None


def _bytes(contiguous: Any) -> Any:
    return contiguous.view(-1).view(torch.uint8)
