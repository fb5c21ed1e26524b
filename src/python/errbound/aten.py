"""PyTorch's operations, as the library's. torch_trace.py decomposes those that have no rule here.

A rule takes its operation's arguments, with a node for each tensor. Its results get their shapes and
their last rounding afterwards.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from . import formulas, graph, ordering, pooling
from .formulas import Partials, product
from .graph import Node, Operand, as_node, either, function, loosened, reshape, rounded, where
from .trace import UNKNOWN, refuse

Axes: TypeAlias = Sequence[int] | int | None
Rule = TypeVar("Rule", bound=Callable[..., Any])


@dataclass
class Call:
    name: str
    shape: graph.Shape
    """Of the first result."""
    format: str | None
    """Of the first floating-point result, or else of the operands."""
    narrow: str | None
    device: str
    is_inner: bool
    """It is one step of another operation, whose name fixes no grouping."""
    may_split: bool
    has_split: bool = False

    @property
    def narrow_on_cpu(self) -> str | None:
        """PyTorch's CPU kernels keep some intermediates in the tensors' own format."""
        return self.narrow if self.device == "cpu" else None

    def partials(self, terms: int) -> Partials:
        """cuBLAS may split a sum into slices. It is assumed that each has 64 terms or more."""
        self.has_split = self.may_split and terms >= 128
        return Partials(self.narrow, terms // 64) if self.has_split else Partials()


RULES: dict[str, Callable[..., Any]] = {}
EACH: set[str] = set()
"""Those whose operands are first converted to the operation's format."""


def rule(names: str, each: bool = False) -> Callable[[Rule], Rule]:
    def add(own: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), own))
        EACH.update(names.split() * each)
        return own

    return add


def plain(names: str, formula: Callable[..., Node]) -> None:
    """For a formula that needs nothing but its operands."""
    rule(names, each=True)(lambda call, *operands: formula(*map(as_node, operands)))


FUNCTIONS = (
    "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan tanh asinh acosh "
    "atanh erfc erfinv lgamma floor ceil trunc"
)
for _name in FUNCTIONS.split():
    plain(_name, functools.partial(function, _name))
for _name in "atan2", "hypot", "fmod", "copysign":
    plain(_name, functools.partial(graph.each, _name))
plain("neg", Node.__neg__)
plain("abs", abs)
plain("sign sgn", formulas.sign)
plain("reciprocal", lambda x: 1 / x)
plain("remainder", formulas.floored_remainder)
plain("maximum", graph.maximum)
plain("minimum", graph.minimum)
plain("lt", Node.__lt__)
plain("le", Node.__le__)
plain("gt", Node.__gt__)
plain("ge", Node.__ge__)
plain("eq", graph.equal)
plain("ne", lambda a, b: graph.is_zero(graph.equal(a, b)))
plain("isnan", ordering.is_nan)
plain("isinf", lambda x: graph.equal(abs(x), math.inf))
plain("logical_not", graph.is_zero)
plain("logical_and", lambda a, b: where(a, graph.is_zero(graph.is_zero(b)), 0))
plain("logical_or", lambda a, b: where(a, 1, graph.is_zero(graph.is_zero(b))))
plain("logical_xor", lambda a, b: graph.is_zero(graph.equal(graph.is_zero(a), graph.is_zero(b))))
plain("relu", lambda x: graph.maximum(x, 0))
plain("sigmoid", formulas.sigmoid)
plain("silu", lambda x: product(x, formulas.sigmoid(x)))
plain("mish", lambda x: x * function("tanh", formulas.softplus(x)))
plain("hardsigmoid", lambda x: formulas.sixths(x) / 6)
plain("hardswish", lambda x: loosened(x * formulas.sixths(x) / 6, 2))


@rule("erf", each=True)
def erf(call: Call, x: Node) -> Node:
    return formulas.coarse_erf(x) if call.narrow_on_cpu else function("erf", x)


@rule("sinh cosh", each=True)
def hyperbolic(call: Call, x: Node) -> Node:
    """SLEEF may give infinity once exp would nearly overflow."""
    own = function(call.name, x)
    is_large = abs(x) > (709 if call.format == "f64" else 88.5)
    return own * where(is_large, either(1, math.inf), 1)


@rule("rsqrt", each=True)
def rsqrt(call: Call, x: Node) -> Node:
    own = formulas.inverse_root(x)
    return either(own, 1 / rounded(function("sqrt", x), call.narrow)) if call.narrow_on_cpu else own


@rule("add", each=True)
def add(call: Call, a: Operand, b: Operand, alpha: float = 1) -> Node:
    scaled = as_node(b) if alpha == 1 else rounded(b * rounded(alpha, call.narrow), call.narrow)
    return formulas.add(as_node(a), scaled)


@rule("sub", each=True)
def sub(call: Call, a: Operand, b: Operand, alpha: float = 1) -> Node:
    return add(call, a, -as_node(b), alpha)


@rule("rsub", each=True)
def rsub(call: Call, a: Operand, b: Operand, alpha: float = 1) -> Node:
    return sub(call, b, a, alpha)


@rule("mul", each=True)
def mul(call: Call, a: Operand, b: Operand) -> Node:
    return loosened(as_node(a) * b, call.is_inner, call.narrow)


@rule("div", each=True)
def div(call: Call, a: Operand, b: Operand, rounding_mode: str | None = None) -> Node:
    quotient = as_node(a) / b
    if rounding_mode:
        return function(rounding_mode, rounded(loosened(quotient, 1), call.narrow))
    return loosened(quotient, call.is_inner, call.narrow)


plain("floor_divide", lambda a, b: function("floor", loosened(a / b, 1)))


@rule("pow")
def pow_(call: Call, x: Operand, exponent: Operand) -> Node:
    if isinstance(exponent, Node) or exponent in (2, 0.5, 1, -1):
        return graph.power(rounded(x, call.narrow), exponent)
    own = graph.power(as_node(x), exponent)
    if call.narrow and exponent in (3, -2, -0.5):
        return loosened(own, 1, call.narrow)  # It stores the first of two steps.
    is_held = not call.narrow or float(exponent * 4).is_integer() and abs(exponent) < 32
    return own if is_held else graph.power(as_node(x), rounded(exponent, call.narrow))


@rule("round", each=True)
def round_(call: Call, x: Node, decimals: int = 0) -> Node:
    return formulas.rounded_to_decimals(x, decimals)


@rule("where")
def where_(call: Call, condition: Node, a: Operand, b: Operand) -> Node:
    return where(condition, rounded(a, call.narrow), rounded(b, call.narrow))


@rule("masked_fill")
def masked_fill(call: Call, x: Node, mask: Node, value: Operand) -> Node:
    return where_(call, mask, value, x)


@rule("clamp clamp_min", each=True)
def clamp(call: Call, x: Node, min: "Operand | None" = None, max: "Operand | None" = None) -> Node:
    return formulas.clamp(x, min, max)


@rule("clamp_max", each=True)
def clamp_max(call: Call, x: Node, high: Operand) -> Node:
    return graph.minimum(x, high)


@rule("hardtanh", each=True)
def hardtanh(call: Call, x: Node, low: Operand = -1, high: Operand = 1) -> Node:
    return formulas.clamp(x, low, high)


@rule("leaky_relu _prelu_kernel", each=True)
def leaky_relu(call: Call, x: Node, slope: Operand = 0.01) -> Node:
    return where(x > 0, x, rounded(x * slope, call.narrow))


@rule("elu")
def elu(call: Call, x: Node, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Node:
    return formulas.elu(x, alpha, scale, input_scale)


@rule("softplus")
def softplus(call: Call, x: Node, beta: float = 1, threshold: float = 20) -> Node:
    return formulas.softplus(x, beta, threshold)


@rule("gelu")
def gelu(call: Call, x: Node, approximate: str = "none") -> Node:
    return product(x, formulas.normal_share(x, approximate, call.format == "f64")) * 0.5


def axes_of(x: Node, dim: Axes) -> list[int]:
    """An empty list stands for all the axes."""
    return formulas.axes_of(x, None if dim == [] else dim)


@rule("sum")
def sum_(call: Call, x: Node, dim: Axes = None, keepdim: bool = False, dtype: object = None) -> Node:
    return formulas.total(rounded(x, call.narrow), axes_of(x, dim))


@rule("mean")
def mean(call: Call, x: Node, dim: Axes = None, keepdim: bool = False, dtype: object = None) -> Node:
    return formulas.mean(rounded(x, call.narrow), axes_of(x, dim))


@rule("prod")
def prod(call: Call, x: Node, dim: Axes = None, keepdim: bool = False, dtype: object = None) -> Node:
    return formulas.prod(x, axes_of(x, dim), call.narrow_on_cpu)


@rule("cumsum")
def cumsum(call: Call, x: Node, dim: int, dtype: object = None) -> Node:
    return graph.along("cumsum", rounded(x, call.narrow), dim)


@rule("cumprod")
def cumprod(call: Call, x: Node, dim: int, dtype: object = None) -> Node:
    return formulas.running(x, dim, product)


@rule("amax amin any all")
def extreme(call: Call, x: Node, dim: Axes = None, keepdim: bool = False) -> Node:
    if call.name in ("any", "all"):
        x = graph.is_zero(graph.is_zero(x))
    pair = graph.maximum if call.name in ("amax", "max", "any") else graph.minimum
    return formulas.fold(x, axes_of(x, dim), pair)


@rule("argmax argmin")
def argmax(call: Call, x: Node, dim: int | None = None, keepdim: bool = False) -> Node:
    x, dim = (graph.flat(x), 0) if dim is None or x.ndim == 0 else (x, dim)
    return ordering.argmax(x if call.name.endswith("max") else -x, dim)


@rule("max min")
def max_(call: Call, x: Node, dim: "int | Node | None" = None, keepdim: bool = False) -> list[Node]:
    if isinstance(dim, Node):
        return [(graph.maximum if call.name == "max" else graph.minimum)(x, dim)]
    return [extreme(call, x, dim)] + ([] if dim is None else [argmax(call, x, dim)])


@rule("topk")
def topk(call: Call, x: Node, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> list[Node]:
    if not sorted:
        refuse("topk", "with sorted=False fixes no order of its results; sort them")
    x = graph.flat(x) if x.ndim == 0 else x
    values, indices = ordering.largest(x if largest else -x, dim, k)
    return [values if largest else -values, indices]


@rule("sort")
def sort(call: Call, x: Node, dim: int = -1, descending: bool = False, stable: object = None) -> list[Node]:
    return topk(call, x, x.shape[dim] if x.ndim else 1, dim, descending)


@rule("var std var_mean std_mean")
def var(call: Call, x: Node, dim: Axes = None, *, correction: float | None = None, keepdim: bool = False) -> list[Node]:
    axes = axes_of(x, dim)
    centre, variance = formulas.moments(x, axes)
    own = formulas.corrected(variance, formulas.count_of(x, axes), 1 if correction is None else correction)
    return [function("sqrt", own) if call.name.startswith("std") else own, centre]


@rule("linalg_vector_norm")
def vector_norm(call: Call, x: Node, order: float = 2, dim: Axes = None, keepdim: bool = False, dtype: object = None) -> Node:
    axes = axes_of(x, dim)
    if math.isinf(order):
        return formulas.fold(abs(x), axes, graph.maximum if order > 0 else graph.minimum)
    if order in (0, 1):
        return formulas.total(abs(x) if order else graph.is_zero(graph.is_zero(x)), axes)
    if order == 2:
        return function("sqrt", formulas.total(x * x, axes))
    return graph.power(formulas.total(graph.power(abs(x), order), axes), 1 / order)


@rule("logsumexp")
def logsumexp(call: Call, x: Node, dim: Axes, keepdim: bool = False) -> Node:
    return formulas.logsumexp(x, axes_of(x, dim), call.narrow)


@rule("_softmax _safe_softmax")
def softmax(call: Call, x: Node, dim: int, widens: object = None) -> Node:
    own = graph.along("softmax", x, dim)
    if call.narrow_on_cpu and dim not in (-1, x.ndim - 1):
        own = loosened(own, 1, call.narrow)  # It stores the exponentials.
    if call.name == "_softmax" or x.ndim == 0:
        return own
    return where(graph.equal(formulas.fold(x, [dim], graph.maximum), -math.inf), 0, own)


@rule("_log_softmax")
def log_softmax(call: Call, x: Node, dim: int, widens: object = None) -> Node:
    own = graph.along("log_softmax", x, dim)
    if not (narrow := call.narrow_on_cpu) or x.ndim == 0:
        return own
    shifted = x - formulas.fold(x, [dim], graph.maximum)
    total = rounded(formulas.total(function("exp", shifted), [dim % x.ndim]), narrow)
    return either(own, rounded(shifted, narrow) - rounded(function("log", total), narrow))


@rule("addmm addmv baddbmm")
def addmm(call: Call, c: Node | None, a: Node, b: Node, out_dtype: object = None, beta: float = 1, alpha: float = 1) -> Node:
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
def scaled_mm(call: Call, a: Node, b: Node, of_a: Node, of_b: Node, bias: Node | None = None, of_result: Node | None = None, *unused: object) -> Node:
    if of_result is not None or of_a.size not in (1, a.shape[0]) or of_b.size not in (1, b.shape[1]):
        refuse("_scaled_mm", f"with scales for blocks or for its result {UNKNOWN}")
    y = product(formulas.matmul(a, b), reshape(of_a, [of_a.size, 1]), reshape(of_b, [1, of_b.size]))
    return y if bias is None else y + bias


def spread_partials(call: Call, w: Node, how: formulas.Sliding) -> Partials:
    """On the CPU, a transposed convolution may store each tap's sum, and add those in that format."""
    steps = zip(w.shape[2:], how.stride, how.dilation, strict=True)
    taps = math.prod(-(-size * math.gcd(stride, dilation) // stride) for size, stride, dilation in steps)
    return Partials(call.narrow_on_cpu if how.transposed else None, taps)


def sliding(w: Node, stride: list[int], padding: list[int], dilation: list[int], transposed: bool, output_padding: list[int], groups: int) -> formulas.Sliding:
    stride, padding, dilation, output_padding = (each_axis(x, w.ndim - 2) for x in (stride, padding, dilation, output_padding))
    return formulas.Sliding(stride, padding, dilation, transposed, output_padding, groups)


@rule("convolution _convolution")
def convolution(call: Call, x: Node, w: Node, bias: Node | None, *options: Any) -> Node:
    how = sliding(w, *options[:6])
    stored = spread_partials(call, w, how)
    if call.device != "cpu" and bias is not None and call.narrow:
        # cuDNN stores the sum before PyTorch adds the bias.
        return formulas.add(rounded(formulas.conv(x, w, None, how), call.narrow), per_channel(bias, x))
    return stored(formulas.conv(x, stored(w), bias and stored(bias), how))


def each_axis(given: Sequence[int] | int, count: int) -> list[int]:
    own = list(given) if isinstance(given, Sequence) else [given]
    return own * count if len(own) == 1 else own


def windows_of(call: Call, x: Node, result: graph.Shape, size: Sequence[int], stride: Sequence[int] = (), padding: Sequence[int] = (0,), dilation: Sequence[int] = (1,), *unused: object) -> list[pooling.Windows]:
    count = 3 if "3d" in call.name else 2
    if "adaptive" in call.name:
        return [pooling.adaptive(*sizes) for sizes in zip(x.shape[-count:], result[-count:], strict=True)]
    lists = (each_axis(own, count) for own in (size, stride or size, padding, dilation))
    return [pooling.sliding(*own) for own in zip(x.shape[-count:], result[-count:], *lists, strict=True)]


def averaging(call: Call, x: Node, result: graph.Shape, size: Sequence[int] = (), stride: Sequence[int] = (), padding: Sequence[int] = (0,), ceil_mode: bool = False, counts_padding: bool = True, divisor: int | None = None) -> tuple[list[pooling.Windows], Operand]:
    tables = counted = windows_of(call, x, result, size, stride, padding)
    if counts_padding and "adaptive" not in call.name:
        pads = each_axis(padding, len(tables))
        padded = Node("", tuple(n + 2 * pad for n, pad in zip(x.shape[-len(tables) :], pads, strict=True)))
        counted = windows_of(call, padded, result, size, stride)
    counts = pooling.counts(counted)
    return tables, divisor or (int(counts.max()) if counts.min() == counts.max() else graph.data(counts))


@rule("avg_pool2d avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d")
def avg_pool(call: Call, x: Node, *options: Any) -> Node:
    tables, counts = averaging(call, x, call.shape, *options)
    if "adaptive" not in call.name:
        return pooling.sums(x, tables) / counts
    # It divides by each extent in turn, and in three axes the CPU stores each partial sum.
    stored = Partials(call.narrow_on_cpu if len(tables) == 3 else None, int(pooling.counts(tables).max()) + 2)
    return loosened(pooling.sums(stored(x), tables) / counts, 2 * len(tables))


@rule("max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d")
def max_pool(call: Call, x: Node, *options: Any) -> tuple[Node, Node]:
    return pooling.maxima(x, windows_of(call, x, call.shape, *options))


def per_channel(values: Node, x: Node) -> Node:
    return reshape(values, [values.size] + [1] * (x.ndim - 2))


def _rows(x: Node, shape: Sequence[int], *parameters: Node | None) -> list[Node | None]:
    length = math.prod(shape)
    return [reshape(x, [x.size // length, length]), *(own and graph.flat(own) for own in parameters)]


@rule("native_layer_norm")
def layer_norm(call: Call, x: Node, shape: Sequence[int], gamma: Node | None, beta: Node | None, eps: float) -> list[Node]:
    centre, variance = formulas.moments(x, range(x.ndim - len(shape), x.ndim))
    operands = _rows(x, shape, gamma, beta)
    y = Node("layer_norm", (centre.size, math.prod(shape)), operands, numbers=[eps], terms=16)
    return [y, centre, formulas.inverse_root(variance + eps)]


@rule("_fused_rms_norm")
def rms_norm(call: Call, x: Node, shape: Sequence[int], gamma: Node | None = None, eps: float | None = None) -> list[Node]:
    eps = eps if eps is not None else 2.0**-52 if call.format == "f64" else 2.0**-23
    square = formulas.mean(x * x, range(x.ndim - len(shape), x.ndim))
    y = Node("rms_norm", (square.size, math.prod(shape)), _rows(x, shape, gamma), numbers=[eps], terms=16)
    return [y, formulas.inverse_root(square + eps)]


def in_groups(x: Node, groups: int) -> Node:
    """[batch, groups, channels of a group, positions], or the last three for a parameter."""
    batch, channels = x.shape[:2] if x.ndim > 1 else (1, x.size)
    return reshape(x, [batch, groups, channels // groups, x.size // max(batch * channels, 1)])


@rule("native_group_norm")
def group_norm(call: Call, x: Node, gamma: Node | None, beta: Node | None, *sizes: Any) -> list[Node]:
    groups, eps = sizes[-2:]
    x = in_groups(x, groups)
    centre, variance = formulas.moments(x, [2, 3])
    scale = formulas.inverse_root(variance + eps)
    if call.device != "cpu":
        centre, scale = rounded(centre, call.narrow), rounded(scale, call.narrow)
    affine = (own and in_groups(own, groups) for own in (gamma, beta))
    return [formulas.normalised(x, centre, scale, *affine), centre, scale]


BATCH_NORMS = "native_batch_norm _native_batch_norm_legit cudnn_batch_norm miopen_batch_norm"


@rule(BATCH_NORMS)
def batch_norm(call: Call, x: Node, gamma: Node | None, beta: Node | None, mean: Node | None, variance: Node | None, training: bool, momentum: float, eps: float) -> dict[int | str, Node]:
    """The keys "mean" and "variance" are the new running statistics."""
    affine = [own and per_channel(own, x) for own in (gamma, beta)]
    if not training:
        assert mean is not None and variance is not None
        scale = formulas.inverse_root(per_channel(variance, x) + eps)
        stored = rounded(scale, call.narrow_on_cpu)
        return {0: formulas.normalised(x, per_channel(mean, x), stored, *affine), 1: mean, 2: scale}
    axes = [0, *range(2, x.ndim)]
    centre, spread = formulas.moments(x, axes)
    if call.narrow_on_cpu:
        # It may take the squares around the stored mean, and store their sum.
        centre = rounded(centre, call.narrow)
        spread = either(spread, formulas.mean(graph.power(x - centre, 2), axes))
        spread = loosened(spread, 1, call.narrow)
    scale = rounded(formulas.inverse_root(spread + eps), call.narrow_on_cpu)
    results: dict[int | str, Node] = {0: formulas.normalised(x, centre, scale, *affine), 1: centre, 2: scale}
    unbiased = formulas.corrected(spread, formulas.count_of(x, axes), 1)
    for name, old, new in ("mean", mean, centre), ("variance", variance, unbiased):
        if old is not None:
            terms = graph.flat(new) * momentum, old * (1 - momentum)
            first, second = (loosened(term, 2, call.narrow_on_cpu) for term in terms)
            results[name] = first + second
    return results


def additive(mask: Node | None, is_boolean: bool) -> Node | None:
    return where(mask, 0, -math.inf) if mask and is_boolean else mask
