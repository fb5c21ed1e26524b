"""PyTorch's operations that move elements, or add them at indices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import formulas, graph, ordering, trees
from .graph import Node
from .memory import Numbering
from .torch_memory import Buffers
from .torch_operation import Operation, with_tensors
from .trace import UNDECIDED, UNKNOWN, refuse

MOVES = {
    **dict.fromkeys(
        "index _unsafe_index index_select gather take embedding masked_select flip roll "
        "repeat tril triu diag_embed im2col pixel_shuffle pixel_unshuffle "
        "channel_shuffle select_backward slice_backward diagonal_backward block_diag "
        "reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
        "replication_pad2d replication_pad3d upsample_nearest1d upsample_nearest2d "
        "upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d "
        "_upsample_nearest_exact3d".split(),
        (0,),
    ),
    **dict.fromkeys(
        "slice_scatter select_scatter diagonal_scatter as_strided_scatter".split(), (0, 1)
    ),
    **dict.fromkeys("constant_pad_nd index_put _unsafe_index_put masked_scatter".split(), (0, 2)),
    **dict.fromkeys("scatter index_copy index_fill".split(), (0, 3)),
}
"""The places of the arguments whose elements each one moves."""


def is_move(name: str) -> bool:
    is_gradient = "pad" in name or "upsample" in name
    forward = name.removesuffix("_backward") if is_gradient else name
    return forward in (*MOVES, "cat", "stack", "scatter_add")


@dataclass
class Move:
    call: Operation
    result: Tensor
    buffers: Buffers
    narrow: str | None

    @property
    def adds(self) -> bool:
        return self.call.name == "scatter_add" or bool(self.call.by_name.get("accumulate"))

    def node(self) -> Node | None:
        """None if the result is data."""
        if self.call.name in ("cat", "stack"):
            return self._joined()
        return self._moved() if self.call.name in (*MOVES, "scatter_add") else self._moved_back()

    def _joined(self) -> Node | None:
        parts, axis = self.call.args[0], self.call.by_name.get("dim", 0) % self.result.ndim
        if self.buffers.are_data(parts) and all(x.dtype == self.result.dtype for x in parts):
            return None
        shape = [*self.result.shape[:axis], 1, *self.result.shape[axis + 1 :]]
        nodes = [self.buffers.read(x) for x in parts if x.numel()]
        return graph.concatenate(
            [graph.reshape(x, shape) if self.call.name == "stack" else x for x in nodes], axis
        )

    def _moved(self) -> Node | None:
        places = [i for i in MOVES.get(self.call.name, (0, 3)) if i < len(self.call.args)]
        others = [x for i, x in enumerate(self.call.args) if i not in places]
        if self.call.kwargs.get("reduce"):
            refuse(f"{self.call} with reduce", UNKNOWN)
        if not self.adds and self.buffers.are_data(self.call.tensors):
            return None
        if (node := self._masked()) is not None:
            return node
        if not self.buffers.are_decided(others):
            return self._moved_either_way()
        if self.adds:
            return self._accumulated()
        numbering = Numbering()

        def numbered(x: Any) -> Any:
            if not isinstance(x, Tensor):
                return float(numbering.numbers(graph.as_node(x)))
            return torch.from_numpy(numbering.numbers(self.buffers.read(x)))

        on_host = with_tensors(lambda x: self.buffers.real(x).cpu(), self.call.args)
        args = [
            trees.mapped(numbered, self.call.args[i]) if i in places else x
            for i, x in enumerate(on_host)
        ]
        return numbering.moved(self.call.overload(*args, **self.call.kwargs).numpy())

    def _masked(self) -> Node | None:
        """x[mask] = number"""
        if "index_put" not in self.call.name or self.adds or len(self.call.args[1]) != 1:
            return None
        x, (mask,), value = self.call.args[:3]
        if mask.dtype != torch.bool or value.numel() != 1:
            return None
        read = self.buffers.read
        condition = graph.reshape(read(mask), [*mask.shape] + [1] * (x.ndim - mask.ndim))
        return graph.where(condition, graph.reshape(read(value), ()), read(x))

    def _moved_either_way(self) -> Node:
        args = with_tensors(self.buffers.read, self.call.args)
        if self.call.name == "gather":
            return ordering.gather(*args)
        is_scatter = self.call.name in ("scatter", "scatter_add")
        if not is_scatter or np.any(np.delete(np.subtract(args[0].shape, args[2].shape), args[1])):
            refuse(str(self.call), UNDECIDED)
        return ordering.scatter(args[0], args[1], args[2], graph.as_node(args[3]), self.adds)

    def _accumulated(self) -> Node:
        """The operation that reads what this one adds to shows the places."""
        x = self.call.args[0]
        numbers = torch.arange(x.numel()).view(x.shape)
        indices = with_tensors(lambda x: self.buffers.real(x).cpu(), self.call.args[1:3])
        if self.call.name == "scatter_add":
            places = numbers.gather(*indices).numpy()
            whole = self.buffers.read(self.call.args[3])
            values = graph.strided(whole, places.shape, graph.strides_of(whole.shape))
        else:
            places = torch.ops.aten.index(numbers, indices[0]).numpy()
            values = self.buffers.read(self.call.args[2])
        return formulas.added_at(self.buffers.read(x), places, values, self.narrow)

    def _moved_back(self) -> Node:
        """The gradient of a padding or an upsampling."""
        forward = getattr(torch.ops.aten, self.call.name.removesuffix("_backward"))
        numbers = torch.arange(self.result.numel(), dtype=torch.float64).view(self.result.shape)
        options = (
            self.call.args[2:]
            if "pad" in self.call.name
            else (self.call.args[1], *self.call.args[3:])
        )
        places = forward.default(numbers, *options).long().numpy()
        zeros = graph.broadcast(graph.as_node(0), self.result.shape)
        return formulas.added_at(zeros, places, self.buffers.read(self.call.args[0]), self.narrow)
