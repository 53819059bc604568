"""The matrix products of a layer, which are nearly all of π0.5's arithmetic."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import GELUTanh

MANY_ROWS = 128
"""Below this, setting oneDNN up takes longer than it saves."""
_HAS_ONE_DNN = torch.backends.mkldnn.is_available()


class Projections(nn.Module):
    """Several linear maps of one input."""

    def __init__(self, *parts: Any) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)
        self._widths = [part.out_features for part in parts]
        self.weight: nn.Parameter | None = None
        self.bias: nn.Parameter | None = None

    def fuse(self) -> None:
        """One product in place of several, for inference. The parts become views of it, so no weight is held twice."""
        for name in ("weight", "bias"):
            if (pieces := [getattr(part, name) for part in self.parts])[0] is not None:
                whole = nn.Parameter(torch.cat(pieces), requires_grad=False)
                for piece, rows in zip(pieces, whole.data.split(self._widths), strict=True):
                    piece.data = rows
                setattr(self, name, whole)

    def suits_one_dnn(self, hidden: Tensor) -> bool:
        on_cpu = self.weight is not None and self.weight.is_cpu and self.weight.dtype == torch.float32
        return on_cpu and _HAS_ONE_DNN and not torch.compiler.is_compiling() and hidden.shape[1] >= MANY_ROWS

    def forward(self, hidden: Tensor) -> tuple[Tensor, ...]:
        if self.weight is None:
            return tuple(part(hidden) for part in self.parts)
        if self.suits_one_dnn(hidden):
            return _one_dnn(hidden, self).split(self._widths, dim=-1)
        return nn.functional.linear(hidden, self.weight, self.bias).split(self._widths, dim=-1)


class Mlp(nn.Module):
    """down(activation(first(x)) * second(x)). The vision tower's has no `second`."""

    def __init__(self, first: Any, activation: Any, second: Any, down: Any) -> None:
        super().__init__()
        self.up, self.activation, self.down = Projections(first, *filter(None, [second])), activation, down

    def forward(self, hidden: Tensor) -> Tensor:
        if self.up.suits_one_dnn(hidden) and isinstance(self.activation, GELUTanh):
            first, *second = self.up.parts
            wide = _one_dnn(hidden, first, gelu=True)
            for layer in second:
                wide = torch.ops.mkldnn._linear_pointwise.binary(hidden, wide, layer.weight, layer.bias, "mul")
            return _one_dnn(wide, self.down)
        wide, *factor = self.up(hidden)
        return self.down(self.activation(wide) * factor[0] if factor else self.activation(wide))


def _one_dnn(hidden: Tensor, layer: Any, gelu: bool = False) -> Tensor:
    """A CPU kernel that applies the activation while it multiplies, as the compiler's do on a GPU."""
    after: tuple[object, ...] = ("gelu", [], "tanh") if gelu else ("none", [], "")
    return torch.ops.mkldnn._linear_pointwise(hidden, layer.weight, layer.bias, *after)
