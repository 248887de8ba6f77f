"""One rank's routed experts: a gather, two grouped GEMMs around SiLU-multiply, and a weighted sum."""

from dataclasses import dataclass

from . import fused
from .libraries import Tensor, torch


@dataclass(frozen=True)
class Routed:
    """The rank's slots, in the order of their experts."""

    tokens: int
    top_k: int
    first_slot: int
    token_of_slot: Tensor
    ends: Tensor  # of each expert's slots
    gates: Tensor

    def _sum(self, y: Tensor) -> Tensor:
        return fused.combine(y, self.gates, self.tokens, self.top_k, self.first_slot)

    def forward(self, x: Tensor, up: Tensor, down: Tensor) -> Tensor:
        y = torch._grouped_mm(x.index_select(0, self.token_of_slot), up.transpose(1, 2), offs=self.ends)
        return self._sum(torch._grouped_mm(fused.silu_mul(y), down.transpose(1, 2), offs=self.ends))

    def backward(self, gradient: Tensor, up: Tensor, down: Tensor, *kept: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The gradients of x, up and down. `kept` are the inputs of the first GEMM, the activation and the second.

        A slot's gate is a factor of its whole gradient, so it is applied in the sum; the weights' go without it."""
        gathered, inner, activated = kept
        at_output = gradient.index_select(0, self.token_of_slot)
        at_inner = fused.silu_mul_backward(inner, torch._grouped_mm(at_output, down, offs=self.ends))
        return (
            self._sum(torch._grouped_mm(at_inner, up, offs=self.ends)),
            torch._grouped_mm(at_inner.t(), gathered, offs=self.ends),
            torch._grouped_mm(at_output.t(), activated, offs=self.ends),
        )
