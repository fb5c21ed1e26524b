"""PyTorch's products, convolutions, poolings and norms."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import formulas, graph, pooling
from .aten_rules import Call, rule
from .formulas import Partials, product
from .graph import Node, Operand, loosened, reshape, rounded
from .trace import UNKNOWN, refuse


@rule("addmm addmv baddbmm")
def addmm(
    call: Call,
    c: Node | None,
    a: Node,
    b: Node,
    out_dtype: object = None,
    beta: float = 1,
    alpha: float = 1,
) -> Node:
    stored = call.partials(a.shape[-1])
    if c is not None and call.name == "addmv":
        c = reshape(c, [c.size, 1])
    if c is not None and call.narrow_on_cpu and (alpha, beta) != (1, 1):
        stored = Partials(call.narrow, 2)  # It may store the factors, and their products.
    return stored(formulas.matmul(a, stored(b), c and stored(c), alpha, beta))


@rule("mm bmm mv dot vdot")
def mm(call: Call, a: Node, b: Node, out_dtype: object = None) -> Node:
    return addmm(call, None, a, b)


@rule("_scaled_mm")
def scaled_mm(
    call: Call,
    a: Node,
    b: Node,
    of_a: Node,
    of_b: Node,
    bias: Node | None = None,
    of_result: Node | None = None,
    *unused: object,
) -> Node:
    if (
        of_result is not None
        or of_a.size not in (1, a.shape[0])
        or of_b.size not in (1, b.shape[1])
    ):
        refuse("_scaled_mm", f"with scales for blocks or for its result {UNKNOWN}")
    # Each scale may meet its factor first.
    y = product(
        formulas.matmul(a, loosened(b, 2)),
        reshape(of_a, [of_a.size, 1]),
        reshape(of_b, [1, of_b.size]),
    )
    return y if bias is None else y + bias


def spread_partials(call: Call, w: Node, how: formulas.Sliding) -> Partials:
    """On the CPU, a transposed convolution may store each tap's sum, and their totals."""
    steps = zip(w.shape[2:], how.stride, how.dilation, strict=True)
    taps = math.prod(
        -(-size * math.gcd(stride, dilation) // stride) for size, stride, dilation in steps
    )
    return Partials(call.narrow_on_cpu if how.transposed else None, taps)


def sliding(
    w: Node,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> formulas.Sliding:
    stride, padding, dilation, output_padding = (
        each_axis(x, w.ndim - 2) for x in (stride, padding, dilation, output_padding)
    )
    return formulas.Sliding(stride, padding, dilation, transposed, output_padding, groups)


@rule("convolution _convolution")
def convolution(call: Call, x: Node, w: Node, bias: Node | None, *options: Any) -> Node:
    how = sliding(w, *options[:6])
    stored = spread_partials(call, w, how)
    if call.device != "cpu" and bias is not None and call.narrow:
        # cuDNN stores the sum before PyTorch adds the bias.
        return formulas.add(
            rounded(formulas.conv(x, w, None, how), call.narrow), per_channel(bias, x)
        )
    return stored(formulas.conv(x, stored(w), bias and stored(bias), how))


def each_axis(given: Sequence[int] | int, count: int) -> list[int]:
    own = list(given) if isinstance(given, Sequence) else [given]
    return own * count if len(own) == 1 else own


def windows_of(
    call: Call,
    source: graph.Shape,
    result: graph.Shape,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    *unused: object,
) -> list[pooling.Windows]:
    count = 3 if "3d" in call.name else 2
    if "adaptive" in call.name:
        return [
            pooling.adaptive(*sizes) for sizes in zip(source[-count:], result[-count:], strict=True)
        ]
    lists = (each_axis(own, count) for own in (size, stride or size, padding, dilation))
    return [
        pooling.sliding(*own) for own in zip(source[-count:], result[-count:], *lists, strict=True)
    ]


def averaging(
    call: Call,
    source: graph.Shape,
    result: graph.Shape,
    size: Sequence[int] = (),
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> tuple[list[pooling.Windows], Operand]:
    tables = counted = windows_of(call, source, result, size, stride, padding)
    if counts_padding and "adaptive" not in call.name:
        pads = each_axis(padding, len(tables))
        padded = tuple(n + 2 * pad for n, pad in zip(source[-len(tables) :], pads, strict=True))
        counted = windows_of(call, padded, result, size, stride)
    counts = pooling.counts(counted)
    return tables, divisor or (
        int(counts.max()) if counts.min() == counts.max() else graph.data(counts)
    )


@rule("avg_pool2d avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d")
def avg_pool(call: Call, x: Node, *options: Any) -> Node:
    tables, counts = averaging(call, x.shape, call.shape, *options)
    if "adaptive" not in call.name:
        return pooling.sums(x, tables) / counts
    # It divides by each extent in turn, and in three axes the CPU stores each partial sum.
    stored = Partials(
        call.narrow_on_cpu if len(tables) == 3 else None, int(pooling.counts(tables).max()) + 2
    )
    return loosened(pooling.sums(stored(x), tables) / counts, 2 * len(tables))


@rule("max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d")
def max_pool(call: Call, x: Node, *options: Any) -> tuple[Node, Node]:
    return pooling.maxima(x, windows_of(call, x.shape, call.shape, *options))


def hats(
    call: Call, length: int, count: int, aligns: bool, factor: float | None
) -> tuple[pooling.Windows, Node]:
    """Each position's three nearest taps, and their weights in a linear interpolation.

    Claim: a weight is continuous in the position, so a kernel may take either pair of taps.
    The position meets a quotient, a product and an addition, and the weight two subtractions.
    """
    places = np.arange(count) + 0.5 * (not aligns)
    step = (length - 1) / max(count - 1, 1) if aligns else 1 / factor if factor else length / count
    shift = 1 - 0.5 * (not aligns)
    nearest = np.clip(np.rint(places * step + shift - 1), 0, length - 1).astype(np.int64)
    taps = nearest[:, None] + np.arange(-1, 2)
    # It counts from 1, so that the roundings of the weights are within its own.
    place = formulas.clamp(graph.data(places[:, None], "f32") * step + shift, 1, length)
    weights = graph.maximum(1 - abs(loosened(place, 5) - graph.data(taps + 1)), 0)
    # The CPU may store both weights, and the sum along each axis.
    if call.narrow_on_cpu:
        unit = 2.0 ** (-8 if call.narrow == "bf16" else -11)
        weights = loosened(weights + graph.either(0, graph.either(unit, -unit)), 1, call.narrow)
    return np.clip(taps, 0, length - 1), loosened(weights, 2)


def interpolation(
    call: Call,
    source: Sequence[int],
    result: Sequence[int],
    aligns: bool,
    factors: Sequence[float | None],
) -> Iterator[tuple[int, pooling.Windows, Node]]:
    """For each axis, its taps and their weights."""
    for axis in range(2 - len(source), 0):
        factor = [*factors, None, None, None][axis + len(source) - 2]
        taps, weights = hats(call, source[axis], result[axis], aligns, factor)
        yield axis, taps, reshape(weights, [*taps.shape] + [1] * (-1 - axis))


@rule("upsample_linear1d upsample_bilinear2d upsample_trilinear3d")
def upsample(call: Call, x: Node, size: object, aligns: bool, *factors: float | None) -> Node:
    for axis, taps, weights in interpolation(call, x.shape, call.shape, aligns, factors):
        x = pooling.without(
            formulas.total(graph.take(x, taps, axis) * weights, [axis % x.ndim + 1]), axis
        )
    return x


def per_channel(values: Node, x: Node) -> Node:
    return reshape(values, [values.size] + [1] * (x.ndim - 2))


def _rows(x: Node, shape: Sequence[int], *parameters: Node | None) -> list[Node | None]:
    length = math.prod(shape)
    return [
        reshape(x, [x.size // length, length]),
        *(own and graph.flat(own) for own in parameters),
    ]


@rule("native_layer_norm")
def layer_norm(
    call: Call, x: Node, shape: Sequence[int], gamma: Node | None, beta: Node | None, eps: float
) -> list[Node]:
    centre, variance = formulas.moments(x, range(x.ndim - len(shape), x.ndim))
    operands = _rows(x, shape, gamma, beta)
    y = Node("layer_norm", (centre.size, math.prod(shape)), operands, numbers=[eps], terms=16)
    return [y, centre, formulas.inverse_root(variance + eps)]


@rule("_fused_rms_norm")
def rms_norm(
    call: Call, x: Node, shape: Sequence[int], gamma: Node | None = None, eps: float | None = None
) -> list[Node]:
    eps = eps if eps is not None else 2.0**-52 if call.format == "f64" else 2.0**-23
    square = formulas.mean(x * x, range(x.ndim - len(shape), x.ndim))
    y = Node(
        "rms_norm", (square.size, math.prod(shape)), _rows(x, shape, gamma), numbers=[eps], terms=16
    )
    return [y, formulas.inverse_root(square + eps)]


def in_groups(x: Node, groups: int) -> Node:
    """[batch, groups, channels of a group, positions], or the last three for a parameter."""
    batch, channels = x.shape[:2] if x.ndim > 1 else (1, x.size)
    return reshape(x, [batch, groups, channels // groups, x.size // max(batch * channels, 1)])


@rule("native_group_norm")
def group_norm(
    call: Call, x: Node, gamma: Node | None, beta: Node | None, *sizes: Any
) -> list[Node]:
    groups, eps = sizes[-2:]
    x = in_groups(x, groups)
    centre, variance = formulas.moments(x, [2, 3])
    scale = formulas.inverse_root(variance + eps)
    if call.device != "cpu":
        centre, scale = rounded(centre, call.narrow), rounded(scale, call.narrow)
    affine = (own and in_groups(own, groups) for own in (gamma, beta))
    return [formulas.normalised(x, centre, scale, *affine), centre, scale]


def batch_norm(
    call: Call,
    x: Node,
    gamma: Node | None,
    beta: Node | None,
    mean: Node | None,
    variance: Node | None,
    training: bool,
    momentum: float,
    eps: float,
) -> dict[int | str, Node]:
    """It is in no table, since the keys "mean" and "variance" are running statistics to store."""
    affine = [own and per_channel(own, x) for own in (gamma, beta)]
    # Unless its operands are dense, the CPU stores each step of the formula.
    each_step = Partials(None if call.is_dense else call.narrow_on_cpu, 3)
    if not training:
        assert mean is not None and variance is not None
        scale = formulas.inverse_root(per_channel(variance, x) + eps)
        stored = each_step(rounded(scale, call.narrow_on_cpu))
        return {0: formulas.normalised(x, per_channel(mean, x), stored, *affine), 1: mean, 2: scale}
    axes = [0, *range(2, x.ndim)]
    centre, spread = formulas.moments(x, axes)
    if call.narrow_on_cpu:
        # It may take the squares around the stored mean, and store their sum.
        centre = rounded(centre, call.narrow)
        spread = graph.equivalent(spread, formulas.mean(graph.power(x - centre, 2), axes))
        spread = loosened(spread, 1, call.narrow)
    scale = rounded(formulas.inverse_root(spread + eps), call.narrow_on_cpu)
    results: dict[int | str, Node] = {
        0: formulas.normalised(x, centre, each_step(scale), *affine),
        1: centre,
        2: scale,
    }
    unbiased = formulas.corrected(spread, formulas.count_of(x, axes), 1)
    for name, old, new in ("mean", mean, centre), ("variance", variance, unbiased):
        if old is not None:
            terms = graph.flat(new) * momentum, old * (1 - momentum)
            first, second = (loosened(term, 2, call.narrow_on_cpu) for term in terms)
            results[name] = first + second
    return results
