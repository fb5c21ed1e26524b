"""Pooling, one axis after another. An axis's windows are a table of indices, where -1 is no tap."""

import functools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import formulas, graph, ordering
from .graph import Node, take, where

Windows: TypeAlias = NDArray[np.int64]
"""Positions by taps."""

FEW_TAPS = 8
"""Up to so many are read one by one, which is quicker than a table of them all."""


def sliding(
    length: int, count: int, size: int, stride: int, padding: int, dilation: int = 1
) -> Windows:
    taps = np.arange(count)[:, None] * stride - padding + np.arange(size) * dilation
    return np.where((taps >= 0) & (taps < length), taps, -1)


def adaptive(length: int, count: int) -> Windows:
    starts = np.arange(count)[:, None] * length // count
    ends = -(-(np.arange(count)[:, None] + 1) * length // count)
    taps = starts + np.arange((ends - starts).max())
    return np.where(taps < ends, taps, -1)


def counts(tables: Sequence[Windows]) -> NDArray[np.int64]:
    """The taps of each position."""
    return functools.reduce(np.multiply.outer, [(table >= 0).sum(1) for table in tables])


def _by_axis(tables: Sequence[Windows]) -> list[tuple[int, Windows]]:
    """The last axis comes first, so that the first of equal values is so in row-major order."""
    return [(-1 - i, table) for i, table in enumerate(reversed(tables))]


def _filled(table: Windows) -> Windows:
    """A missing tap repeats the nearest one."""
    first = np.where(table < 0, table.max(), table).min(1, keepdims=True)
    return np.maximum(np.maximum.accumulate(table, 1), first)


def without(x: Node, axis: int) -> Node:
    return graph.reshape(x, np.delete(x.shape, axis).tolist())


def sums(x: Node, tables: Sequence[Windows]) -> Node:
    for axis, table in _by_axis(tables):
        if table.shape[1] <= FEW_TAPS:
            x = functools.reduce(Node.__add__, [take(x, taps, axis) for taps in table.T])
        else:
            x = without(formulas.total(take(x, table, axis), [axis % x.ndim + 1]), axis)
    return x


def _maxima(x: Node, table: Windows, axis: int) -> Node:
    if table.shape[1] <= FEW_TAPS:
        return functools.reduce(graph.maximum, [take(x, taps, axis) for taps in _filled(table).T])
    return without(formulas.fold(take(x, _filled(table), axis), [axis], graph.maximum), axis)


def maxima(x: Node, tables: Sequence[Windows]) -> tuple[Node, Node]:
    """The values, and their flat indices within the pooled axes."""
    plane = x.shape[-len(tables) :]
    indices = graph.broadcast(graph.data(np.arange(math.prod(plane)).reshape(plane)), x.shape)
    for axis, table in _by_axis(tables):
        winners = ordering.argmax(take(x, _filled(table), axis), axis)
        indices = without(ordering.gather(take(indices, _filled(table), axis), axis, winners), axis)
        x = _maxima(x, table, axis)
    return x, indices


def spread(taps: Node, table: Windows, axis: int, length: int) -> Node:
    """Adds each tap's value to the element that it reads. The taps' axis is `axis`."""
    shape = list(without(taps, axis).shape)
    shape[axis] = table.size
    values = take(graph.reshape(taps, shape), np.flatnonzero(table >= 0), axis)
    shape[axis] = length
    return graph.scatter_add(
        graph.broadcast(graph.as_node(0), shape), table[table >= 0], values, axis
    )


def for_each_tap(x: Node, axis: int) -> Node:
    return graph.reshape(x, np.insert(x.shape, axis % x.ndim + 1, 1).tolist())


def sums_backward(gradient: Node, x: Node, tables: Sequence[Windows]) -> Node:
    for axis, table in _by_axis(tables):
        taps = take(gradient, np.indices(table.shape)[0], axis)
        gradient = spread(taps, table, axis, x.shape[axis])
    return gradient


def maxima_backward(gradient: Node, x: Node, tables: Sequence[Windows]) -> Node:
    stages = []
    for axis, table in _by_axis(tables):
        stages.append((x, axis, _filled(table)))
        x = _maxima(x, table, axis)
    for x, axis, table in reversed(stages):
        windows = take(x, table, axis)
        wins = graph.equal(ordering.positions(windows.shape, axis), ordering.argmax(windows, axis))
        gradient = spread(where(wins, for_each_tap(gradient, axis), 0), table, axis, x.shape[axis])
    return gradient


def overlap(tables: Sequence[Windows]) -> int:
    """The most windows that read one element."""
    return math.prod(int(np.bincount(table[table >= 0]).max(initial=0)) for table in tables)
