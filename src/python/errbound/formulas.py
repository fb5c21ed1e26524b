"""The operations that PyTorch and numpy have by name, in terms of the library's.

A name fixes no grouping of its products and no place for its constants. So each formula here
charges those roundings at an unknown scale, which holds every grouping. `narrow` is the format of
the operation if that is narrower than f32.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import graph
from .graph import Node, Operand, either, function, loosened, reshape, rounded, where


def product(first: Node, *more: Operand) -> Node:
    """In any grouping, which has as many roundings."""
    for factor in more:
        first = first * factor
    return loosened(first, len(more))


def _is_product(x: Node) -> bool:
    while x.operation in ("reshape", "move", "round", "loosen", "negate"):
        x = x.source
    return x.operation in ("multiply", "divide", "power")


def in_chain(operation: str, a: Operand, b: Operand) -> Node:
    """A product or a quotient. A kernel seldom groups a chain of them as its reference does.

    Claim: every grouping of k operations has k roundings. Each link but the first is charged its
    own and that of the link before it, at an unknown scale.
    """
    a, b = graph.as_node(a), graph.as_node(b)
    links = _is_product(a) + _is_product(b)
    return loosened(graph.each(operation, a, b), links + (links > 0))


def _terms_before_rounding(x: Node) -> int:
    x = x.unshaped
    is_sum = x.operation == "round" and x.source.unshaped.operation in ("gemm", "conv", "sum")
    return x.source.unshaped.terms if is_sum else 0


def add(a: Node, b: Node) -> Node:
    """A kernel that fuses this into a sum may start its accumulator at the other operand.

    Claim: that operand then meets each of the sum's additions. One on a tensor core errs by at most
    four roundings. The rest of the error is the sum's own.
    """
    return loosened(a, 4 * _terms_before_rounding(b)) + loosened(b, 4 * _terms_before_rounding(a))


def clamp(x: Node, low: "Operand | None" = None, high: "Operand | None" = None) -> Node:
    x = x if low is None else graph.maximum(x, low)
    return x if high is None else graph.minimum(x, high)


def not_equal(a: Node, b: Node) -> Node:
    return graph.is_zero(graph.equal(a, b))


def logical_and(a: Node, b: Node) -> Node:
    return where(a, graph.truth(b), 0)


def logical_or(a: Node, b: Node) -> Node:
    return where(a, 1, graph.truth(b))


def is_infinite(x: Node) -> Node:
    return graph.equal(abs(x), math.inf)


def sign(x: Node) -> Node:
    """That of NaN is 0, as in PyTorch."""
    return where(x > 0, 1, where(x < 0, -1, 0))


def floored_quotient(a: Node, b: Node, quotient: Node) -> Node:
    """The libraries take it from the remainder, which differs at an infinity."""
    own = function("floor", quotient)
    own = where(logical_and(is_infinite(b), a * b < 0), either(-1, own), own)
    return where(is_infinite(a), either(math.nan, own), own)


def floored_remainder(a: Node, b: Node) -> Node:
    rest = graph.each("fmod", a, b)
    return where(where(b < 0, rest > 0, rest < 0), rest + b, rest)


def rounded_to_decimals(x: Node, decimals: int, narrow: str | None) -> Node:
    """numpy stores the power of ten and each step."""
    if decimals == 0:
        return function("rint", x)
    scale = rounded(10.0 ** abs(decimals), narrow)
    whole = function("rint", rounded(loosened(x * scale if decimals > 0 else x / scale, 2), narrow))
    return loosened(whole / scale if decimals > 0 else whole * scale, 2)


def sigmoid(x: Node) -> Node:
    """Also e / (1 + e) for e = exp(x): the errors of e cancel as they do here."""
    return loosened(1 / (1 + function("exp", x * -1)), 2)


def sixths(x: Node) -> Node:
    """Of the hard sigmoid. In x / 6 + 1 / 2, x meets a quotient before it cancels."""
    return clamp(graph.equivalent(x + 3, (x / 6 + 0.5) * 6), 0, 6)


def softplus(x: Node, beta: float = 1, threshold: float = 40) -> Node:
    scaled = x if beta == 1 else x * beta
    e = function("exp", graph.minimum(scaled, threshold))
    y = graph.equivalent(function("log1p", e), function("log", 1 + e))
    return where(scaled > threshold, x, y if beta == 1 else y / beta)


def elu(x: Node, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Node:
    argument = graph.minimum(x, 0) * input_scale
    tail = graph.equivalent(function("expm1", argument), function("exp", argument) - 1)
    return where(x > 0, x * scale, product(tail, alpha, scale))


def coarse_erf(x: Node) -> Node:
    """PyTorch's vector code for f32 takes Abramowitz and Stegun's formula 7.1.26.

    Its error is absolute. Measured through GELU on x86, on every f32 from 2^-31 to 16 in size, it
    is at most 7.7e-7.
    """
    limit = 2.0**-20
    return function("erf", x) + either(0, either(limit, -limit))


def normal_share(x: Node, approximate: str, is_wide: bool) -> Node:
    """Twice the factor by which GELU multiplies x."""
    if approximate == "tanh":
        return 1 + function("tanh", gelu_argument(x))
    argument = loosened(x * math.sqrt(0.5), 2)
    return 1 + (function("erf", argument) if is_wide else coarse_erf(argument))


def gelu_argument(x: Node) -> Node:
    """Its two terms have one sign, so in any form it has at most six relative roundings."""
    return loosened(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x)), 6)


def axes_of(x: Node, axes: int | Sequence[int] | None) -> list[int]:
    if axes is None or x.ndim == 0:
        return list(range(x.ndim))
    return sorted(axis % x.ndim for axis in (axes if isinstance(axes, Sequence) else [axes]))


def with_axis(x: Node, axis: int | None) -> tuple[Node, int]:
    """Without an axis, all the elements are one row."""
    return (graph.flat(x), 0) if axis is None or x.ndim == 0 else (x, axis)


def as_rows(x: Node, axes: Sequence[int]) -> Node:
    """These axes become one, the last. Each leaves an extent of 1 behind."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    return reshape(graph.permute(x, [*others, *axes]), [*kept, count_of(x, axes)])


def count_of(x: Node, axes: Sequence[int]) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def total(x: Node, axes: Sequence[int]) -> Node:
    """Like every reduction here, it keeps its axes."""
    return graph.sum_rows(as_rows(x, axes))


def mean(x: Node, axes: Sequence[int]) -> Node:
    return total(x, axes) / count_of(x, axes)


def fold(x: Node, axes: Sequence[int], pair: Callable[[Node, Node], Node]) -> Node:
    """Joins halves until one is left."""
    for axis in axes:
        rests = []
        while (length := x.shape[axis]) > 1:
            if length % 2 == 1:
                rests.append(graph.part(x, axis, -1))
            half = length // 2
            x = pair(graph.part(x, axis, 0, half), graph.part(x, axis, half, 2 * half))
        for rest in rests:
            x = pair(x, rest)
    return x


def prod(x: Node, axes: Sequence[int], narrow: str | None = None) -> Node:
    count = count_of(x, axes)
    return loosened(fold(x, axes, Node.__mul__), count - 1, narrow) if count else total(x, axes) + 1


def running(x: Node, axis: int, pair: Callable[[Node, Node], Node]) -> Node:
    """A prefix scan, in which n elements meet in n - 1 pairs."""
    step = 1
    while x.ndim > 0 and step < x.shape[axis]:
        joined = pair(graph.part(x, axis, 0, -step), graph.part(x, axis, step))
        x = graph.concatenate([graph.part(x, axis, 0, step), joined], axis)
        step *= 2
    return x


def moments(x: Node, axes: Sequence[int]) -> tuple[Node, Node]:
    """The mean and the variance, by two passes or by Welford's updates."""
    rows = as_rows(x, axes)
    both = Node("moments", (*rows.shape[:-1], 2), [rows], terms=rows.shape[-1])
    first, second = (reshape(own, rows.shape[:-1]) for own in graph.slices(both, -1))
    return first, graph.maximum(second, 0)


def corrected(variance: Node, count: int, correction: float) -> Node:
    if correction == 0:
        return variance
    return loosened(variance * count / max(count - correction, 0), 1)


def inverse_root(x: Node) -> Node:
    return graph.equivalent(1 / function("sqrt", x), function("rsqrt", x))


def normalised(x: Node, centre: Node, scale: Node, gamma: Node | None, beta: Node | None) -> Node:
    return Node("normalised", x.shape, [x, centre, scale, gamma, beta])


def logsumexp(x: Node, axes: Sequence[int], narrow: str | None = None) -> Node:
    rows = as_rows(x, axes)
    top = fold(x, axes, graph.maximum)
    # The largest element of log_softmax is minus the logarithm of its sum.
    logarithm = -reshape(fold(graph.along("log_softmax", rows, -1), [-1], graph.maximum), top.shape)
    if narrow:
        logarithm = graph.equivalent(logarithm, stepwise_logarithm(x - top, axes, narrow))
    return where(is_infinite(top), top, top + logarithm)


def stepwise_logarithm(shifted: Node, axes: Sequence[int], narrow: str) -> Node:
    """log(sum(exp)) of values less their maximum, with every step stored."""
    weights = rounded(function("exp", rounded(graph.within(shifted, -math.inf, 0), narrow)), narrow)
    whole = graph.within(total(weights, axes), 1, math.inf)
    return rounded(function("log", rounded(whole, narrow)), narrow)


def _as_weights(x: Node, partner: Node) -> Node:
    """Fused attention holds its probabilities at another scale, and may round them there."""
    own = x.unshaped
    own = own.source.unshaped if own.operation == "round" else own
    if own.operation != "softmax":
        return x
    weights = loosened(reshape(own, x.shape), 2)
    narrow = x.held or partner.held
    return graph.narrowed(weights, narrow) if narrow in graph.HALVES else weights


@dataclass(frozen=True)
class Partials:
    """The partial sums of a product may be stored in a narrow format, so often on each term's way.

    Claim: those are as many relative roundings of one factor. The band also needs them on the
    total, where terms of one sign make the partial sums large.
    """

    format: str | None = None
    count: int = 0

    def __call__(self, x: Node) -> Node:
        return loosened(x, self.count, self.format) if self.format else x


def added_at(x: Node, places: NDArray[np.int64], terms: Node, narrow: str | None) -> Node:
    """The places are flat. In a narrow format, each addition is stored."""
    stored = Partials(narrow, int(np.bincount(places.ravel()).max(initial=1)))
    values = graph.flat(graph.fitted(stored(terms), places.shape))
    return reshape(graph.scatter_add(graph.flat(stored(x)), places, values), x.shape)


def matmul(a: Node, b: Node, start: Node | None = None, alpha: float = 1, beta: float = 1) -> Node:
    """As in numpy, but a vector leaves an axis of extent 1."""
    a = a if a.ndim > 1 else reshape(a, [1, a.size])
    b = b if b.ndim > 1 else reshape(b, [b.size, 1])
    return graph.gemm(_as_weights(a, b), b, start, alpha, beta)


@dataclass(frozen=True)
class Sliding:
    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    transposed: bool
    output_padding: Sequence[int]
    groups: int


def conv(x: Node, w: Node, bias: Node | None, how: Sliding) -> Node:
    shape = [x.shape[0], w.shape[1] * how.groups if how.transposed else w.shape[0]]
    for i, (length, size) in enumerate(zip(x.shape[2:], w.shape[2:], strict=True)):
        beyond = how.dilation[i] * (size - 1) - 2 * how.padding[i]
        if how.transposed:
            shape.append((length - 1) * how.stride[i] + beyond + how.output_padding[i] + 1)
        else:
            shape.append((length - beyond - 1) // how.stride[i] + 1)
    terms = x.shape[1] // how.groups * math.prod(w.shape[2:])
    lists = [[how.groups, how.transposed, terms], how.stride, how.padding, how.dilation]
    lists.append(how.output_padding if how.transposed else [0])
    return Node("conv", tuple(shape), [x, w, bias], lists, terms=terms)


def shared_heads(x: Node, heads: int) -> Node:
    """Several heads of queries may share one of keys."""
    if x.ndim < 3 or x.shape[-3] in (1, heads) or heads == 1:
        return x
    return graph.take(x, [i * x.shape[-3] // heads for i in range(heads)], -3)


def attention(
    q: Node, k: Node, v: Node, mask: Node | None, causal: bool, scale: float | None
) -> Node:
    k, v = (shared_heads(x, q.shape[-3]) if q.ndim > 2 else x for x in (k, v))
    batch = np.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    terms = k.shape[-2] * (q.shape[-1] + v.shape[-1]) // max(v.shape[-1], 1)
    numbers = [] if scale is None else [scale]
    shape = (*batch, q.shape[-2], v.shape[-1])
    return Node("attention", shape, [q, k, v, mask], [[causal]], numbers, terms=terms)
