"""What a buffer holds. Views and writes in place all go through this, and need no rules."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import graph
from .graph import Node, Shape


@dataclass(frozen=True)
class Layout:
    """Where an array lies in its buffer, in elements."""

    shape: Shape
    strides: Shape
    origin: int = 0

    def axes_by_stride(self) -> list[int]:
        return sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis])

    def fills(self, size: int) -> bool:
        """Whether it has each of so many elements once."""
        axes = [axis for axis in self.axes_by_stride() if self.shape[axis] != 1]
        dense = graph.strides_of([self.shape[axis] for axis in axes])
        return math.prod(self.shape) == size and dense == tuple(self.strides[i] for i in axes)

    def view(self, buffer: NDArray[np.int64]) -> NDArray[np.int64]:
        strides = [stride * buffer.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(buffer[self.origin :], self.shape, strides)


class Memory:
    def __init__(self, layout: Layout, content: Node) -> None:
        """The layout must fill the buffer."""
        self._start(layout, content)
        self.is_data = False
        """Whether it is known to hold exact values."""

    def _start(self, layout: Layout, content: Node) -> None:
        self._views = {layout: content}
        self._pieces = [graph.permute(content, layout.axes_by_stride())]
        self._written = content.size
        # After a write to a part: where each element lies among the pieces.
        self._places: NDArray[np.int64] | None = None

    def read(self, layout: Layout) -> Node:
        if layout not in self._views:
            if self._places is None:
                view = graph.strided(self._pieces[0], layout.shape, layout.strides, layout.origin)
            else:
                view = graph.pick(self._pieces, layout.view(self._places).copy())
            self._views[layout] = view
        return self._views[layout]

    def write(self, layout: Layout, content: Node) -> None:
        size, self.is_data = self._pieces[0].size, False
        if layout.fills(size):
            return self._start(layout, content)
        if self._places is None:
            self._places = np.arange(size)
        layout.view(self._places)[...] = self._written + np.arange(content.size).reshape(
            layout.shape
        )
        self._pieces.append(content)
        self._written += content.size
        self._views = {layout: content}


class Numbering:
    """An operation that only moves elements shows how, if it is run on their numbers."""

    def __init__(self) -> None:
        self._pieces: list[Node] = []
        self._count = 0

    def numbers(self, x: Node) -> NDArray[np.float64]:
        """They start at 1, since such an operation may also fill in zeros."""
        self._pieces.append(x)
        self._count += x.size
        return np.arange(self._count - x.size + 1.0, self._count + 1.0).reshape(x.shape)

    def moved(self, numbers: NDArray[np.float64]) -> Node:
        return graph.pick(self._pieces, np.asarray(numbers.astype(np.int64) - 1))
