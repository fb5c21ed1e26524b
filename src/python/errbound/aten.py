"""PyTorch's operations on each element and along axes."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from . import formulas, graph, ordering
from ._core import holds
from .aten_rules import Call, rule
from .formulas import product
from .graph import Node, Operand, as_node, either, function, loosened, rounded, where
from .trace import refuse

Axes: TypeAlias = Sequence[int] | int | None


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
plain("fmax", functools.partial(ordering.without_nan, graph.maximum))
plain("fmin", functools.partial(ordering.without_nan, graph.minimum))
plain("maximum", graph.maximum)
plain("minimum", graph.minimum)
plain("lt", Node.__lt__)
plain("le", Node.__le__)
plain("gt", Node.__gt__)
plain("ge", Node.__ge__)
plain("eq", graph.equal)
plain("ne", formulas.not_equal)
plain("isnan", ordering.is_nan)
plain("isinf", formulas.is_infinite)
plain("logical_not", graph.is_zero)
plain("logical_and", formulas.logical_and)
plain("logical_or", formulas.logical_or)
plain("logical_xor", lambda a, b: formulas.not_equal(graph.is_zero(a), graph.is_zero(b)))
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
    return (
        graph.equivalent(own, 1 / rounded(function("sqrt", x), call.narrow))
        if call.narrow_on_cpu
        else own
    )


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
    return loosened(formulas.in_chain("multiply", a, b), bool(call.outer), call.narrow)


@rule("div", each=True)
def div(call: Call, a: Operand, b: Operand, rounding_mode: str | None = None) -> Node:
    quotient = formulas.in_chain("divide", a, b)
    if rounding_mode == "floor":
        return formulas.floored_quotient(as_node(a), as_node(b), loosened(quotient, 2, call.narrow))
    if rounding_mode:
        return function(rounding_mode, loosened(quotient, 2, call.narrow))
    return loosened(quotient, bool(call.outer), call.narrow)


rule("floor_divide", each=True)(functools.partial(div, rounding_mode="floor"))


@rule("pow")
def pow_(call: Call, x: Operand, exponent: Operand) -> Node:
    if isinstance(exponent, Node) or exponent in (2, 0.5, 1, -1):
        return graph.power(rounded(x, call.narrow), exponent)
    own = graph.power(as_node(x), exponent)
    if call.narrow and exponent in (3, -2, -0.5):
        return loosened(own, 1, call.narrow)  # It stores the first of two steps.
    is_held = not call.narrow or holds(call.narrow, exponent)
    return own if is_held else graph.power(as_node(x), rounded(exponent, call.narrow))


@rule("round", each=True)
def round_(call: Call, x: Node, decimals: int = 0) -> Node:
    return formulas.rounded_to_decimals(x, decimals, call.narrow)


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
    # oneDNN gives NaN at infinity.
    half = where(x > 2.0 ** (1023 if call.format == "f64" else 127), either(0.5, math.nan), 0.5)
    return product(x, formulas.normal_share(x, approximate, call.format == "f64")) * half


@rule("fft_fftfreq fft_rfftfreq")
def frequencies(call: Call, n: int, d: float = 1, **placement: object) -> Node:
    counts = np.arange(call.shape[0])
    if call.name == "fft_fftfreq":
        counts[(n + 1) // 2 :] -= n
    # A kernel may divide by n and by d instead.
    return loosened(graph.data(counts) * (1 / (n * d) if d else math.inf), 3, call.narrow)


def axes_of(x: Node, dim: Axes) -> list[int]:
    """An empty list stands for all the axes."""
    return formulas.axes_of(x, None if dim == [] else dim)


@rule("sum")
def sum_(
    call: Call, x: Node, dim: Axes = None, keepdim: bool = False, dtype: object = None
) -> Node:
    axes = axes_of(x, dim)
    count = formulas.count_of(x, axes)
    # On the CPU, this loss stores its partial sums, in a cascade of sixteen to a level.
    narrow = call.narrow_on_cpu if call.outer.startswith("nll_loss") else None
    stored = formulas.Partials(narrow, min(count, 16 * math.ceil(math.log(count + 1, 16))))
    return stored(formulas.total(stored(rounded(x, call.narrow)), axes))


@rule("mean")
def mean(
    call: Call, x: Node, dim: Axes = None, keepdim: bool = False, dtype: object = None
) -> Node:
    return formulas.mean(rounded(x, call.narrow), axes_of(x, dim))


@rule("prod")
def prod(
    call: Call, x: Node, dim: Axes = None, keepdim: bool = False, dtype: object = None
) -> Node:
    return formulas.prod(rounded(x, call.narrow), axes_of(x, dim), call.narrow_on_cpu)


@rule("cumsum")
def cumsum(call: Call, x: Node, dim: int, dtype: object = None) -> Node:
    stored = call.narrow if call.stores_scans else None
    return graph.along("cumsum", rounded(x, call.narrow), dim, stored)


@rule("cumprod")
def cumprod(call: Call, x: Node, dim: int, dtype: object = None) -> Node:
    return formulas.running(rounded(x, call.narrow), dim, product)


@rule("amax amin any all")
def extreme(call: Call, x: Node, dim: Axes = None, keepdim: bool = False) -> Node:
    pair = graph.maximum if call.name in ("amax", "max", "any") else graph.minimum
    if call.name in ("any", "all"):  # Only for these does an empty list stand for no axis.
        return formulas.fold(graph.truth(x), formulas.axes_of(x, dim), pair)
    return formulas.fold(x, axes_of(x, dim), pair)


@rule("argmax argmin")
def argmax(call: Call, x: Node, dim: int | None = None, keepdim: bool = False) -> Node:
    x, dim = formulas.with_axis(x, dim)
    return ordering.argmax(x if call.name.endswith("max") else -x, dim)


@rule("max min")
def max_(call: Call, x: Node, dim: "int | Node | None" = None, keepdim: bool = False) -> list[Node]:
    if isinstance(dim, Node):
        return [(graph.maximum if call.name == "max" else graph.minimum)(x, dim)]
    return [extreme(call, x, dim)] + ([] if dim is None else [argmax(call, x, dim)])


@rule("topk")
def topk(
    call: Call, x: Node, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Node]:
    if not sorted:
        refuse("topk", "with sorted=False fixes no order of its results; sort them")
    x = graph.flat(x) if x.ndim == 0 else x
    return list(ordering.ranked(x, dim, k, largest))


@rule("kthvalue median")
def kthvalue(call: Call, x: Node, *given: int) -> list[Node]:
    """The lower of two middle values is the median."""
    k, dim = (given[0], [*given, -1][1]) if call.name == "kthvalue" else (0, [*given, None][0])
    x, dim = formulas.with_axis(x, dim)
    first = ordering.ranked(x, dim, k or (x.shape[dim] + 1) // 2, False)
    values, indices = (graph.part(own, dim, -1) for own in first)
    if call.name == "median":
        values = where(formulas.fold(ordering.is_nan(x), [dim], graph.maximum), math.nan, values)
    return [values, graph.maximum(indices, 0)]


@rule("sort")
def sort(
    call: Call, x: Node, dim: int = -1, descending: bool = False, stable: object = None
) -> list[Node]:
    return topk(call, x, x.shape[dim] if x.ndim else 1, dim, descending)


@rule("var std var_mean std_mean")
def var(
    call: Call, x: Node, dim: Axes = None, *, correction: float | None = None, keepdim: bool = False
) -> list[Node]:
    axes = axes_of(x, dim)
    centre, variance = formulas.moments(x, axes)
    own = formulas.corrected(
        variance, formulas.count_of(x, axes), 1 if correction is None else correction
    )
    return [function("sqrt", own) if call.name.startswith("std") else own, centre]


@rule("linalg_vector_norm")
def vector_norm(
    call: Call,
    x: Node,
    order: float = 2,
    dim: Axes = None,
    keepdim: bool = False,
    dtype: object = None,
) -> Node:
    axes = axes_of(x, dim)
    if math.isinf(order):
        return formulas.fold(abs(x), axes, graph.maximum if order > 0 else graph.minimum)
    if order in (0, 1):
        return formulas.total(abs(x) if order else graph.truth(x), axes)
    if order == 2:
        return function("sqrt", formulas.total(x * x, axes))
    return graph.power(formulas.total(graph.power(abs(x), order), axes), 1 / order)


@rule("_cdist_forward")
def cdist(call: Call, a: Node, b: Node, order: float, mode: object) -> Node:
    rows = graph.reshape(a, [*a.shape[:-1], 1, a.shape[-1]])
    return vector_norm(call, rows - graph.reshape(b, [*b.shape[:-2], 1, *b.shape[-2:]]), order, -1)


@rule("logsumexp")
def logsumexp(call: Call, x: Node, dim: Axes, keepdim: bool = False) -> Node:
    return formulas.logsumexp(x, axes_of(x, dim), call.narrow)


@rule("_softmax _safe_softmax")
def softmax(call: Call, x: Node, dim: int, widens: object = None) -> Node:
    own = graph.along("softmax", x, dim)
    if call.narrow_on_cpu and dim not in (-1, x.ndim - 1):
        own = loosened(own, 2, call.narrow)  # It stores the exponentials, and may sum those.
    if call.name == "_softmax" or x.ndim == 0:
        return own
    return where(graph.equal(formulas.fold(x, [dim], graph.maximum), -math.inf), 0, own)


@rule("_log_softmax")
def log_softmax(call: Call, x: Node, dim: int, widens: object = None) -> Node:
    own = graph.along("log_softmax", x, dim)
    if not (narrow := call.narrow_on_cpu) or x.ndim == 0:
        return own
    shifted = graph.within(x - formulas.fold(x, [dim], graph.maximum), -math.inf, 0)
    total = formulas.total(function("exp", shifted), [dim % x.ndim])
    total = rounded(graph.within(total, 1, math.inf), narrow)
    return graph.equivalent(own, rounded(shifted, narrow) - rounded(function("log", total), narrow))
