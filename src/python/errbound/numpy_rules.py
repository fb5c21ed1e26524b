"""numpy's functions, as the library's operations. A rule takes its function's arguments."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import contraction, formulas, graph, ordering, trees
from ._core import holds
from .formulas import Partials, axes_of
from .graph import Node, Operand, as_node, function, is_zero, loosened, reshape, where
from .trace import UNKNOWN, refuse

Axes: TypeAlias = Sequence[int] | int | None


_SAME = (
    "sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinh cosh"
    " tanh erf erfc erfinv floor ceil trunc rint"
)
EACH: dict[str, Callable[..., Node]] = {
    **{name: functools.partial(function, name) for name in _SAME.split()},
    **{
        f"arc{name}": functools.partial(function, f"a{name}")
        for name in "sin cos tan sinh cosh tanh".split()
    },
    **{name: functools.partial(graph.each, name) for name in "hypot fmod copysign".split()},
    **{name: functools.partial(formulas.in_chain, name) for name in ("multiply", "divide")},
    "add": formulas.add,
    "subtract": lambda a, b: formulas.add(a, -b),
    "arctan2": functools.partial(graph.each, "atan2"),
    "gammaln": functools.partial(function, "lgamma"),
    # SciPy's is 0 down there, even near a pole, where the value is a normal number.
    "gamma": lambda x: function("tgamma", x) * where(x < -170, graph.either(1, 0), 1),
    "expit": formulas.sigmoid,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "remainder": formulas.floored_remainder,
    "floor_divide": lambda a, b: formulas.floored_quotient(a, b, loosened(a / b, 1)),
    "logaddexp": lambda a, b: graph.maximum(a, b) + formulas.softplus(-abs(a - b)),
}
CHOICES: dict[str, Callable[..., Node]] = {
    "negative": Node.__neg__,
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "absolute": abs,
    "fabs": abs,
    "sign": lambda x: where(ordering.is_nan(x), math.nan, formulas.sign(x)),
    "maximum": graph.maximum,
    "minimum": graph.minimum,
    "fmax": functools.partial(ordering.without_nan, graph.maximum),
    "fmin": functools.partial(ordering.without_nan, graph.minimum),
    "less": Node.__lt__,
    "less_equal": Node.__le__,
    "greater": Node.__gt__,
    "greater_equal": Node.__ge__,
    "equal": graph.equal,
    "not_equal": formulas.not_equal,
    "isnan": ordering.is_nan,
    "isinf": formulas.is_infinite,
    "isfinite": lambda x: abs(x) < math.inf,
    "logical_not": is_zero,
    "logical_and": formulas.logical_and,
    "logical_or": formulas.logical_or,
    "where": where,
}
_OF_BOOLS = {"invert": "logical_not", "bitwise_and": "logical_and", "bitwise_or": "logical_or"}
EACH |= CHOICES | {name: CHOICES[same] for name, same in _OF_BOOLS.items()}

RULES: dict[str, Callable[..., Node]] = EACH | {f"{name}.outer": own for name, own in EACH.items()}
OF_ARRAYS = "matmul dot inner outer vdot vecdot tensordot convolve correlate".split()
"""Their first two arguments may be lists."""
_FOR_INTEGERS = {*CHOICES, *"argmax argmin argsort any all clip".split()} - {"negative"}
_COUNTING = set("negative add subtract multiply sum cumsum".split())
"""Those rules serve integers too, and these serve the types that do not wrap around."""


def rule(names: str) -> Callable[[Callable[..., Node]], Callable[..., Node]]:
    def add(own: Callable[..., Node]) -> Callable[..., Node]:
        RULES.update(dict.fromkeys(names.split(), own))
        return own

    return add


def serves_integers(name: str, dtype: np.dtype[Any], arguments: int) -> bool:
    if dtype.kind == "b" and name in _OF_BOOLS:
        return True
    counts = dtype.itemsize >= 4 and name in _COUNTING
    chooses = name in _FOR_INTEGERS
    return (counts or chooses) and (name, arguments) != ("where", 1)


def computes_in(name: str, format: str | None) -> bool:
    """Whether the operands take the type of a result of this format."""
    return name != "where" if format else name in _COUNTING


def apply(
    name: str,
    narrow: str | None,
    as_operand: Callable[[Any], Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Node:
    if name.removesuffix(".outer") in {*EACH, *OF_ARRAYS}:
        args = [
            np.asarray(x) if isinstance(x, list | tuple) and i < 2 + (name in EACH) else x
            for i, x in enumerate(args)
        ]
    args, kwargs = trees.mapped(as_operand, (args, kwargs))
    if name.endswith(".outer"):
        a, b = map(as_node, args)
        name, args = name.removesuffix(".outer"), [reshape(a, a.shape + (1,) * b.ndim), b]
    if name in EACH and kwargs.keys() <= {"dtype"}:
        return EACH[name](*(graph.rounded(x, narrow) for x in args))
    try:
        inspect.signature(RULES[name]).bind(narrow, *args, **kwargs)
    except (TypeError, ValueError):
        refuse(f"numpy.{name} with these arguments", UNKNOWN)
    return RULES[name](narrow, *args, **kwargs)


@rule("power float_power")
def power(narrow: str | None, x: Operand, exponent: Operand) -> Node:
    is_held = not narrow or isinstance(exponent, Node) or holds(narrow, exponent)
    return graph.power(
        graph.rounded(x, narrow), exponent if is_held else graph.rounded(exponent, narrow)
    )


@rule("clip")
def clip(
    narrow: str | None,
    x: Node,
    a_min: Any = None,
    a_max: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Node:
    return formulas.clamp(x, min if a_min is None else a_min, max if a_max is None else a_max)


@rule("round around")
def round_(narrow: str | None, x: Node, decimals: int = 0) -> Node:
    return formulas.rounded_to_decimals(x, decimals, narrow)


def _stored(narrow: str | None, x: Node, axes: Sequence[int]) -> Partials:
    """numpy adds narrow numbers in their own format, unless they lie side by side."""
    return Partials(narrow, formulas.count_of(x, axes) - 1)


@rule("sum add.reduce")
def sum_(
    narrow: str | None, x: Node, axis: Axes = None, dtype: object = None, *, keepdims: bool = False
) -> Node:
    axes = axes_of(x, axis)
    is_last = (
        narrow == "f16"
        and axes == list(range(x.ndim - len(axes), x.ndim))
        and x.unshaped.operation != "move"
    )
    stored = _stored(None if is_last else narrow, x, axes)
    return stored(formulas.total(stored(x), axes))


@rule("mean")
def mean(
    narrow: str | None, x: Node, axis: Axes = None, dtype: object = None, *, keepdims: bool = False
) -> Node:
    stored = None if narrow == "f16" and dtype is None else narrow
    return graph.rounded(sum_(stored, x, axis), stored) / formulas.count_of(x, axes_of(x, axis))


@rule("var")
def var(
    narrow: str | None,
    x: Node,
    axis: Axes = None,
    dtype: object = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Node:
    axes = axes_of(x, axis)
    own = formulas.moments(x, axes)[1]
    count = formulas.count_of(x, axes)
    if narrow:
        centred = graph.rounded(x - loosened(sum_(narrow, x, axis) / count, 1, narrow), narrow)
        squares = sum_(narrow, graph.rounded(centred * centred, narrow), axis)
        own = graph.equivalent(own, graph.rounded(squares, narrow) / count)
    return formulas.corrected(own, count, ddof)


@rule("std")
def std(
    narrow: str | None,
    x: Node,
    axis: Axes = None,
    dtype: object = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Node:
    return function("sqrt", graph.rounded(var(narrow, x, axis, ddof=ddof), narrow))


@rule("prod multiply.reduce")
def prod(
    narrow: str | None, x: Node, axis: Axes = None, dtype: object = None, *, keepdims: bool = False
) -> Node:
    return formulas.prod(x, axes_of(x, axis), narrow)


def _fold(
    pair: Callable[[Node, Node], Node], first: Callable[[Node], Node] = as_node
) -> Callable[..., Node]:
    def fold(narrow: str | None, x: Node, axis: Axes = None, *, keepdims: bool = False) -> Node:
        return formulas.fold(first(x), axes_of(x, axis), pair)

    return fold


rule("max amax maximum.reduce")(_fold(graph.maximum))
rule("min amin minimum.reduce")(_fold(graph.minimum))
rule("any")(_fold(graph.maximum, graph.truth))
rule("all")(_fold(graph.minimum, graph.truth))


@rule("cumsum add.accumulate")
def cumsum(narrow: str | None, x: Node, axis: int | None = None, dtype: object = None) -> Node:
    x, axis = formulas.with_axis(x, axis)
    stored = _stored(narrow, x, [axis])
    return stored(graph.along("cumsum", stored(x), axis))


@rule("cumprod multiply.accumulate")
def cumprod(narrow: str | None, x: Node, axis: int | None = None, dtype: object = None) -> Node:
    return formulas.running(*formulas.with_axis(x, axis), lambda a, b: loosened(a * b, 1, narrow))


@rule("maximum.accumulate")
def cummax(narrow: str | None, x: Node, axis: int = 0) -> Node:
    return formulas.running(x, axis, graph.maximum)


def _family(name: str) -> Callable[..., Node]:
    def family(narrow: str | None, x: Node, axis: int | None = None) -> Node:
        if narrow:
            refuse(f"scipy.special.{name} in {narrow}", UNKNOWN)
        return graph.along(name, *formulas.with_axis(x, axis))

    return family


RULES |= {name: _family(name) for name in ("softmax", "log_softmax")}


@rule("logsumexp")
def logsumexp(narrow: str | None, x: Node, axis: Axes = None, *, keepdims: bool = False) -> Node:
    return formulas.logsumexp(x, axes_of(x, axis), narrow)


@rule("diff")
def diff(narrow: str | None, x: Node, n: int = 1, axis: int = -1) -> Node:
    for _ in range(n):
        x = graph.rounded(graph.part(x, axis, 1) - graph.part(x, axis, 0, -1), narrow)
    return x


@rule("argmax")
def argmax(narrow: str | None, x: Node, axis: int | None = None, *, keepdims: bool = False) -> Node:
    return ordering.argmax(*formulas.with_axis(x, axis))


@rule("argmin")
def argmin(narrow: str | None, x: Node, axis: int | None = None, *, keepdims: bool = False) -> Node:
    return argmax(narrow, -x, axis)


def _sorted(x: Node, axis: int | None) -> tuple[Node, Node]:
    x, axis = formulas.with_axis(x, axis)
    return ordering.ranked(x, axis, x.shape[axis], False)


@rule("sort")
def sort(narrow: str | None, x: Node, axis: int | None = -1, kind: object = None) -> Node:
    return _sorted(x, axis)[0]


@rule("argsort")
def argsort(narrow: str | None, x: Node, axis: int | None = -1, kind: object = None) -> Node:
    return _sorted(x, axis)[1]


@rule("linalg.norm")
def norm(
    narrow: str | None, x: Node, ord: object = None, axis: Axes = None, keepdims: bool = False
) -> Node:
    axes = axes_of(x, axis)
    if ord is None or ord == ("fro" if len(axes) == 2 else 2):
        return function(
            "sqrt", graph.rounded(sum_(narrow, graph.rounded(x * x, narrow), axis), narrow)
        )
    if len(axes) != 1 or ord not in (1, math.inf):
        refuse(f"numpy.linalg.norm of order {ord}", UNKNOWN)
    return sum_(narrow, abs(x), axis) if ord == 1 else formulas.fold(abs(x), axes, graph.maximum)


@rule("matmul linalg.matmul")
def matmul(narrow: str | None, a: Node, b: Node) -> Node:
    return formulas.matmul(a, b)


@rule("outer")
def outer(narrow: str | None, a: Node, b: Node) -> Node:
    return reshape(a, [a.size, 1]) * graph.flat(b)


@rule("tensordot")
def tensordot(narrow: str | None, a: Node, b: Node, axes: Any = 2) -> Node:
    pairs = (range(a.ndim - axes, a.ndim), range(axes)) if isinstance(axes, int) else axes
    of_a, of_b = ([i % x.ndim for i in np.ravel(own)] for x, own in zip((a, b), pairs, strict=True))
    if len(of_a) > 1:
        contraction.refuse_blocks("tensordot")
    if not of_a:
        return outer(narrow, a, b)
    length = formulas.count_of(a, of_a)
    left, right = formulas.as_rows(a, of_a), formulas.as_rows(b, of_b)
    rows = [reshape(x, [math.prod(x.shape[:-1]), length]) for x in (left, right)]
    return formulas.matmul(rows[0], graph.transposed(rows[1]))


@rule("dot")
def dot(narrow: str | None, a: Operand, b: Operand) -> Node:
    a, b = as_node(a), as_node(b)
    return a * b if 0 in (a.ndim, b.ndim) else tensordot(narrow, a, b, ([-1], [max(b.ndim - 2, 0)]))


rule("inner")(lambda narrow, a, b: tensordot(narrow, a, b, ([-1], [-1])))
rule("vecdot")(lambda narrow, a, b: formulas.total(a * b, [max(a.ndim, b.ndim) - 1]))
rule("vdot")(lambda narrow, a, b: formulas.matmul(graph.flat(a), graph.flat(b)))


@rule("trace")
def trace(narrow: str | None, x: Node) -> Node:
    side = min(x.shape[:2])
    return einsum(narrow, "ii...->...", graph.part(graph.part(x, 0, 0, side), 1, 0, side))


def _arranged(x: Node, letters: str, wanted: str, sizes: Mapping[str, int]) -> Node:
    """Its axes in that order. A letter that it repeats takes the diagonal."""
    steps = list(zip(letters, x.shape, graph.strides_of(x.shape), strict=True))
    strides = [
        sum(stride for own, n, stride in steps if own == letter and n > 1) for letter in wanted
    ]
    return graph.strided(x, [sizes[letter] for letter in wanted], strides)


@rule("einsum")
def einsum(
    narrow: str | None,
    formula: str,
    *operands: Node,
    optimize: object = False,
    dtype: object = None,
) -> Node:
    """From left to right. Another grouping of three operands or more is another formula."""
    if not isinstance(formula, str):
        refuse("numpy.einsum with lists of axes", UNKNOWN)
    terms, result = contraction.letters_of(formula, [x.ndim for x in operands])
    contraction.require_clear_blocks(terms, result)
    sizes: dict[str, int] = {}
    for term, x in zip(terms, operands, strict=True):
        sizes |= {
            letter: n for letter, n in zip(term, x.shape, strict=True) if sizes.get(letter, 1) == 1
        }

    def grouped(x: Node, letters: str, *groups: str) -> Node:
        extents = [math.prod(sizes[letter] for letter in group) for group in groups]
        return reshape(_arranged(x, letters, "".join(groups), sizes), extents)

    x, letters = operands[0], terms[0]
    for i in range(1, len(operands)):
        later, own = set(result).union(*terms[i + 1 :]), terms[i]
        both = sorted(set(letters + own))
        batch = "".join(c for c in both if c in later and c in letters and c in own)
        rows = "".join(c for c in both if c in later and c not in own)
        columns = "".join(c for c in both if c in later and c not in letters)
        inner = "".join(c for c in both if c not in later)
        left = grouped(x, letters, batch, rows, inner)
        right = grouped(operands[i], own, batch, inner, columns)
        if inner:
            stored = _stored(narrow, left, [-1])
            x = stored(formulas.matmul(left, stored(right)))
        else:  # What is declared of matrix products does not apply.
            x = formulas.in_chain("multiply", left, right)
        letters = batch + rows + columns
        x = reshape(x, [sizes[letter] for letter in letters])
    rest = "".join(sorted(set(letters) - set(result)))
    x = grouped(x, letters, result, rest)
    stored = _stored(narrow, x, [-1])
    return stored(graph.sum_rows(stored(x))) if rest else x


@rule("correlate")
def correlate(narrow: str | None, a: Node, v: Node, mode: str = "valid") -> Node:
    full = formulas.conv(
        reshape(a, [1, 1, a.size]),
        reshape(v, [1, 1, v.size]),
        None,
        formulas.Sliding([1], [v.size - 1], [1], False, [0], 1),
    )
    short, long = sorted((a.size, v.size))
    if mode == "full":
        return full
    start = short - 1 if mode == "valid" else (short - (a.size >= v.size)) // 2
    return graph.part(full, -1, start, start + (long - short + 1 if mode == "valid" else long))


@rule("convolve")
def convolve(narrow: str | None, a: Node, v: Node, mode: str = "full") -> Node:
    a, v = (a, v) if a.size >= v.size else (v, a)
    return correlate(narrow, a, graph.part(v, 0, -1, None, -1), mode)
