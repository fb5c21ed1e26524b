"""Indices that depend on values. Where rounding could change one, its bound is the hull."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from . import graph
from .graph import Node, part, reshape, take, where


def positions(shape: graph.Shape, axis: int) -> Node:
    """Each element's index along an axis."""
    axis %= len(shape)
    own = graph.data(np.arange(shape[axis]).reshape([-1] + [1] * (len(shape) - 1 - axis)))
    return graph.broadcast(own, shape)


def is_nan(x: Node) -> Node:
    return graph.is_zero(graph.equal(x, x))


def without_nan(pair: Callable[[Node, Node], Node], a: Node, b: Node) -> Node:
    return where(is_nan(a), b, where(is_nan(b), a, pair(a, b)))


def keeps_lead(first: Node, second: Node) -> Node:
    """The first of equal values wins. NaN is the largest, and of two either may win."""
    return where(is_nan(first), where(is_nan(second), graph.either(1, 0), 1), first >= second)


def _is_above(a: Node, b: Node) -> Node:
    return where(is_nan(a), graph.equal(b, b), a > b)


def argmax(x: Node, axis: int) -> Node:
    """A tournament of neighbours, so a clear winner is decided whatever the losers do."""
    values, indices = x, positions(x.shape, axis)
    while (length := values.shape[axis]) > 1:
        left = np.arange(0, length, 2)
        right = np.minimum(left + 1, length - 1)
        a, b = take(values, left, axis), take(values, right, axis)
        indices = where(keeps_lead(a, b), take(indices, left, axis), take(indices, right, axis))
        values = where(is_nan(b), b, graph.maximum(a, b))
    return _with_candidates(indices, graph.move_axis(x, axis, -1))


def _with_candidates(indices: Node, candidates: Node) -> Node:
    return reshape(dataclasses.replace(indices.unshaped, candidates=candidates), indices.shape)


def ranked(x: Node, axis: int, count: int, falls: bool) -> tuple[Node, Node]:
    """The first values in order, and their indices. Equal ones come in any order; NaN is largest.

    It is Batcher's network, in the form whose comparisons all go the same way. So places
    beyond the end, which stand for the last value, never move and can be left out.
    """
    rows = graph.move_axis(x, axis, -1)
    values, indices = rows, positions(rows.shape, -1)
    places = np.arange(rows.shape[-1])
    for level in range(math.ceil(math.log2(max(len(places), 1)))):
        for flip in [2 ** (level + 1) - 1, *(2**step for step in reversed(range(level)))]:
            partners = np.where(places ^ flip < len(places), places ^ flip, places)
            low, high = np.minimum(places, partners), np.maximum(places, partners)
            a, b = (take(values, own, -1) for own in ((low, high) if falls else (high, low)))
            other = take(indices, partners, -1)
            swapped = where(_is_above(b, a), other, graph.either(indices, other))
            indices = where(_is_above(a, b), indices, swapped)
            larger = where(is_nan(a), a, where(is_nan(b), b, graph.maximum(a, b)))
            smaller = without_nan(graph.minimum, a, b)
            values = where(graph.data((places == low) == falls), larger, smaller)
    chosen = _with_candidates(
        part(indices, -1, 0, count), rows if falls else where(is_nan(rows), -math.inf, -rows)
    )
    return graph.move_axis(part(values, -1, 0, count), -1, axis), graph.move_axis(chosen, -1, axis)


def _fitted(x: Node, shape: graph.Shape, axis: int) -> Node:
    for other, extent in enumerate(shape):
        x = x if other == axis % x.ndim else part(x, other, 0, extent)
    return x


def gather(x: Node, axis: int, indices: Node) -> Node:
    """The hull of the elements that each index may name, by bisection."""
    x = _fitted(x, indices.shape, axis)
    rows = graph.move_axis(x, axis, -1)
    chosen = graph.move_axis(indices, axis, -1)
    rows = reshape(rows, [*rows.shape[:-1], 1, rows.shape[-1]])
    chosen = reshape(chosen, [*chosen.shape, 1])
    width = 1
    while width < x.shape[axis]:
        left = np.arange(0, rows.shape[-1], 2)
        right = np.minimum(left + 1, rows.shape[-1] - 1)
        rows = where(
            chosen < graph.data((left + 1) * width), take(rows, left, -1), take(rows, right, -1)
        )
        width *= 2
    return graph.move_axis(
        reshape(graph.broadcast(rows, chosen.shape), chosen.shape[:-1]), -1, axis
    )


def scatter(target: Node, axis: int, indices: Node, values: Node, adds: bool) -> Node:
    """For indices that differ from the target only along the axis."""
    values = graph.broadcast(values, indices.shape) if values.ndim == 0 else values
    places = positions(target.shape, axis)
    pairs = zip(
        graph.slices(indices, axis),
        graph.slices(_fitted(values, indices.shape, axis), axis),
        strict=False,
    )
    for index, value in pairs:
        is_here = graph.equal(places, index)
        target = target + where(is_here, value, 0) if adds else where(is_here, value, target)
    return target
