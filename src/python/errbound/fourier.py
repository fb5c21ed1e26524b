"""Fourier transforms, as the library's. A complex node has a last axis of two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import graph
from .graph import Node
from .trace import UNKNOWN, refuse

NORMS = ("backward", "ortho", "forward", "none")
"""In the order of FftNorm."""


def joined(real: Node, imag: Node | None = None) -> Node:
    imag = imag or graph.broadcast(graph.as_node(0), real.shape)
    return graph.concatenate([graph.reshape(x, [*x.shape, 1]) for x in (real, imag)], real.ndim)


def _resized(x: Node, axis: int, length: int) -> Node:
    """Cut, or filled with zeros."""
    if length <= x.shape[axis]:
        return graph.part(x, axis, 0, length)
    places = np.arange(length)
    return graph.take(x, np.where(places < x.shape[axis], places, -1), axis)


@dataclass(frozen=True)
class Transform:
    name: str
    format: str | None
    axes: Sequence[int]
    """No axis is negative. Real data has half a spectrum along the last."""
    lengths: Sequence[int]
    """Of the whole spectrum."""
    norm: str
    is_inverse: bool
    is_real: bool

    def __call__(self, x: Node) -> Node:
        count = len(self.axes)
        if self.format not in ("f32", "f64"):
            refuse(f"{self.name} in {self.format}", UNKNOWN)
        if not 1 <= count <= 3 or len(set(self.axes)) < count:
            refuse(self.name, "must take one to three different axes; split it into several")
        takes_real = self.is_real and not self.is_inverse
        gives_real = self.is_real and self.is_inverse
        *lengths, last = self.lengths
        half = last // 2 + 1
        for axis, length in zip(self.axes, [*lengths, half if gives_real else last], strict=True):
            x = _resized(x, axis, length)
        rank = x.ndim - (not takes_real)
        order = [*(axis for axis in range(rank) if axis not in self.axes), *self.axes]
        rows = graph.permute(x, [*order, *range(rank, x.ndim)])
        ending = (last,) if gives_real else (half if takes_real else last, 2)
        options = [count, NORMS.index(self.norm), self.is_inverse, self.is_real]
        y = Node("fourier", (*rows.shape[: rank - 1], *ending), [rows], [options], terms=16)
        return graph.permute(y, [*map(order.index, range(rank)), *range(rank, y.ndim)])
