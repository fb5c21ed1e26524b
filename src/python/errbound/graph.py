"""Tensors that stand for the library's operations. Nothing here computes a value."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import arrays
from ._core import holds

Shape: TypeAlias = tuple[int, ...]
Operand: TypeAlias = "Node | float"

HALVES = ("f16", "bf16")
_serials = itertools.count()


@dataclass(eq=False, repr=False)
class Node:
    """One instruction of program.cpp. Its elements are row-major, in the format of the analysis."""

    operation: str
    shape: Shape
    operands: Sequence[Node | None] = ()
    integers: Sequence[ArrayLike] = ()
    numbers: Sequence[float] = ()
    format: str | None = None
    values: NDArray[Any] | None = None
    held: str | None = None
    """The narrow format that it has been rounded to."""
    terms: int = 1
    """The work for one element."""
    candidates: Node | None = None
    """If its rows are the indices of the largest elements of these rows."""
    serial: int = field(default_factory=_serials.__next__)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def source(self) -> Node:
        source = self.operands[0]
        assert source is not None
        return source

    @property
    def unshaped(self) -> Node:
        return self.source if self.operation == "reshape" else self

    def __add__(self, other: Operand) -> Node:
        return each("add", self, other)

    def __radd__(self, other: float) -> Node:
        return each("add", other, self)

    def __sub__(self, other: Operand) -> Node:
        return each("subtract", self, other)

    def __rsub__(self, other: float) -> Node:
        return each("subtract", other, self)

    def __mul__(self, other: Operand) -> Node:
        return each("multiply", self, other)

    def __rmul__(self, other: float) -> Node:
        return each("multiply", other, self)

    def __truediv__(self, other: Operand) -> Node:
        return each("divide", self, other)

    def __rtruediv__(self, other: float) -> Node:
        return each("divide", other, self)

    def __neg__(self) -> Node:
        return Node("negate", self.shape, [self], held=self.held)

    def __abs__(self) -> Node:
        return Node("abs", self.shape, [self], held=self.held)

    def __lt__(self, other: Operand) -> Node:
        return each("less", self, other)

    def __le__(self, other: Operand) -> Node:
        return each("less_equal", self, other)

    def __gt__(self, other: Operand) -> Node:
        return each("less", other, self)

    def __ge__(self, other: Operand) -> Node:
        return each("less_equal", other, self)


def below(outputs: Sequence[Node]) -> list[Node]:
    """All the nodes that these need, each after its operands."""
    found = set(outputs)
    waiting = list(found)
    while waiting:
        for operand in waiting.pop().operands:
            if operand is not None and operand not in found:
                found.add(operand)
                waiting.append(operand)
    return sorted(found, key=lambda node: node.serial)


def data(values: NDArray[Any], format: str | None = None) -> Node:
    """Exact values, of a floating-point format or else integers. They are not copied."""
    if format is None:
        format = "f32" if arrays.largest_integer(values) <= arrays.EXACT_INTEGERS else "f64"
    values = np.asarray(values, np.float64 if format == "f64" else np.float32, order="C")
    return Node("input", values.shape, format=format, values=values, held=arrays.narrow(format))


def between(lo: float, hi: float, shape: Shape, format: str | None, number: int) -> Node:
    """Any values of the format in a range."""
    held = arrays.narrow(format)
    return Node("between", shape, (), [[number]], [lo, hi], format, held=held)


def as_node(x: Operand) -> Node:
    """A number stands for both its written and its rounded value."""
    return x if isinstance(x, Node) else Node("literal", (), numbers=[float(x)])


def each(operation: str, *operands: Operand) -> Node:
    """An operation on each element, whose operands broadcast."""
    nodes = [as_node(x) for x in operands]
    return Node(operation, np.broadcast_shapes(*(x.shape for x in nodes)), nodes)


def function(name: str, x: Operand) -> Node:
    node = each(name, x)
    node.terms = 1 if name in ("floor", "ceil", "trunc", "rint") else 16
    return node


def power(x: Node, exponent: Operand) -> Node:
    if isinstance(exponent, Node):
        return each("pow", x, exponent)
    return Node("power", x.shape, [x], numbers=[float(exponent)])


def _alike(parts: Sequence[Operand]) -> list[Node]:
    """Elements of one tensor must share their format, so where these differ they all widen."""
    nodes = [as_node(x) for x in parts]
    held = {x.held for x in nodes if x.operation != "literal"}
    format = held.pop() if len(held) == 1 else None
    literals = [x.numbers[0] for x in nodes if x.operation == "literal"]
    if format and all(holds(format, number) for number in literals):
        return [rounded(x, format) for x in nodes]
    return [x if x.held is None else x * 1 for x in nodes]


def _choice(operation: str, a: Operand, b: Operand, *condition: Node) -> Node:
    first, second = _alike([a, b])
    node = each(operation, *condition, first, second)
    node.held = first.held
    return node


def where(condition: Node, a: Operand, b: Operand) -> Node:
    return _choice("where", a, b, condition)


def either(first: Operand, second: Operand) -> Node:
    """A kernel may use one formula or the other. The reference is that of the first."""
    return _choice("either", first, second)


def equivalent(first: Operand, second: Operand) -> Node:
    """`either`, for formulas that are equal in real arithmetic."""
    return _choice("equivalent", first, second)


def within(x: Node, lo: float, hi: float) -> Node:
    """x, whose real value is known to lie there. Only a range needs to be told."""
    return Node("within", x.shape, [x], numbers=[lo, hi], held=x.held)


def maximum(a: Operand, b: Operand) -> Node:
    return _choice("max", a, b)


def minimum(a: Operand, b: Operand) -> Node:
    return _choice("min", a, b)


def equal(a: Operand, b: Operand) -> Node:
    return each("equal", a, b)


def is_zero(x: Operand) -> Node:
    return equal(x, 0)


def truth(x: Operand) -> Node:
    return is_zero(is_zero(x))


def rounded(x: Operand, format: str | None) -> Node:
    """A rounding that a fused kernel may leave out."""
    x = as_node(x)
    if format is None or x.held == format:
        return x
    held = format if format in HALVES and x.held in (None, *HALVES) else x.held
    return Node("round", x.shape, [x], format=format, held=held)


def quantised(x: Node, format: str) -> Node:
    """A rounding that must happen."""
    if x.held == format:
        return x
    # PyTorch converts f64 by way of f32.
    return Node("quantise", x.shape, [rounded(x, "f32")], format=format, held=format)


def loosened(x: Node, roundings: int, format: str | None = None) -> Node:
    """x after so many more roundings, each at an unknown scale."""
    if roundings == 0:
        return x
    return Node("loosen", x.shape, [x], [[roundings]], format=format, held=x.held)


def narrowed(x: Node, format: str) -> Node:
    """x, or its conversion to the format at an unknown scale."""
    return Node("narrow", x.shape, [x], format=format, held=format)


def reshape(x: Node, shape: Sequence[int]) -> Node:
    x = x.unshaped
    shape = tuple(shape)
    return x if x.shape == shape else Node("reshape", shape, [x], held=x.held)


def flat(x: Node) -> Node:
    return reshape(x, [x.size])


def strides_of(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))


def strided(x: Node, shape: Sequence[int], strides: Sequence[int], origin: int = 0) -> Node:
    """A view of the flat elements."""
    steps = zip(shape, strides, strides_of(shape), strict=True)
    if origin == 0 and math.prod(shape) == x.size and all(n == 1 or a == b for n, a, b in steps):
        return reshape(x, shape)
    lists = [[origin, *strides], *([] for _ in shape)]
    return Node("move", tuple(shape), [x.unshaped], lists, held=x.held)


def take(x: Node, indices: ArrayLike, axis: int) -> Node:
    """numpy's take, but a negative index gives 0."""
    indices = np.asarray(indices, np.int64)
    axis %= x.ndim
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    strides = strides_of(x.shape)
    offsets: list[ArrayLike] = [[] for _ in x.shape]
    offsets[axis] = indices.ravel() * strides[axis]
    node = Node(
        "move", (*before, indices.size, *after), [x], [[0, *strides], *offsets], held=x.held
    )
    return reshape(node, (*before, *indices.shape, *after))


def part(x: Node, axis: int, start: int, stop: int | None = None, step: int = 1) -> Node:
    """A slice along one axis."""
    chosen = range(x.shape[axis])[start:stop:step]
    shape, strides = list(x.shape), list(strides_of(x.shape))
    origin = chosen.start * strides[axis]
    shape[axis] = len(chosen)
    strides[axis] *= step
    return strided(x, shape, strides, origin)


def slices(x: Node, axis: int) -> Iterator[Node]:
    return (part(x, axis, i, i + 1) for i in range(x.shape[axis]))


def permute(x: Node, axes: Sequence[int]) -> Node:
    strides = strides_of(x.shape)
    return strided(x, [x.shape[i] for i in axes], [strides[i] for i in axes])


def move_axis(x: Node, start: int, end: int) -> Node:
    axes = list(range(x.ndim))
    axes.insert(end % x.ndim, axes.pop(start))
    return permute(x, axes)


def transposed(x: Node) -> Node:
    return move_axis(x, -1, -2)


def broadcast(x: Node, shape: Sequence[int]) -> Node:
    own = (1,) * (len(shape) - x.ndim) + x.shape
    return strided(
        x, shape, [0 if n == 1 else s for n, s in zip(own, strides_of(own), strict=True)]
    )


def fitted(x: Node, shape: Sequence[int]) -> Node:
    """As a result or an assignment takes it: axes of extent 1 may come and go."""
    if x.size == math.prod(shape):
        return reshape(x, shape)
    return broadcast(reshape(x, x.shape[max(x.ndim - len(shape), 0) :]), shape)


def concatenate(parts: Sequence[Operand], axis: int = 0) -> Node:
    nodes = _alike(parts)
    if len(nodes) == 1:
        return nodes[0]
    shape = list(nodes[0].shape)
    shape[axis] = sum(x.shape[axis] for x in nodes)
    return Node("concatenate", tuple(shape), nodes, [[axis]], held=nodes[0].held)


def pick(pieces: Sequence[Node], places: NDArray[np.int64]) -> Node:
    """The elements at these places of the flat pieces, laid end to end. A negative one gives 0."""
    sizes = np.array([piece.size for piece in pieces])
    ends = np.cumsum(sizes)
    if len(pieces) > 1:
        owners = np.searchsorted(ends, places, "right")
        is_used = np.bincount(owners.ravel(), minlength=len(pieces)) > 0
        places = np.where(places < 0, -1, places - np.cumsum(sizes * ~is_used)[owners])
        pieces = list(itertools.compress(pieces, is_used)) or pieces[:1]
    source = concatenate([flat(piece) for piece in pieces])
    if places.size == source.size and np.array_equal(places.ravel(), np.arange(source.size)):
        return reshape(source, places.shape)
    return take(source, places, 0)


def sum_rows(x: Node) -> Node:
    return Node("sum", x.shape[:-1], [x], terms=x.shape[-1])


def along(operation: str, x: Node, axis: int, partials: str | None = None) -> Node:
    """cumsum, whose partial sums may be stored in a format; softmax or log_softmax."""
    rows = move_axis(x, axis, -1) if x.ndim > 0 else flat(x)
    terms = 1 if operation == "cumsum" else 16
    result = Node(operation, rows.shape, [rows], format=partials, terms=terms)
    return move_axis(result, -1, axis) if x.ndim > 0 else reshape(result, ())


def scatter_add(target: Node, indices: ArrayLike, values: Node, axis: int = 0) -> Node:
    return Node("scatter_add", target.shape, _alike([target, values]), [[axis], np.ravel(indices)])


def gemm(a: Node, b: Node, c: Node | None = None, alpha: float = 1, beta: float = 1) -> Node:
    """alpha a b + beta c, for matrices whose leading axes broadcast."""
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    if c is not None and alpha != 1:
        c = loosened(c, 1)  # A scaled product takes no sum that is still open.
    return Node("gemm", shape, [a, b, c], numbers=[alpha, beta], terms=a.shape[-1])
