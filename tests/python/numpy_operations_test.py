"""Each of numpy's operations against what numpy really gives."""

import copy
import random

import errbound
import ml_dtypes
import numpy as np
import pytest
import scipy.special
from errbound import arrays, graph
from judging import judge
from numpy.random import randn

M = (12, 37)
CASES = {}


def case(name, reference, *shapes):
    CASES[name] = reference, shapes or (M,)


def loops(x, w):
    x = np.asarray(x)
    y = np.zeros((x.shape[0], 5), x.dtype)
    for i in range(5):
        for j, row in enumerate(x):
            y[j, i] = np.dot(row[i : i + 3], w)
    y[1:] += y[:-1].copy()
    y[y < 0] = 0
    y[[0, 3], 1] = 0.5
    return y


def stencil(u):
    for _ in range(3):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def prefixes(x):
    total, totals = np.float32(0), []
    for value in x:
        total += np.float32(value)
        totals.append(total)
    return np.array(totals)


def histogram(x):
    bins = np.zeros((3, 37), x.dtype)
    np.add.at(bins, np.arange(12) % 3, x)
    return bins


def aliases(x):
    apart, eye = [np.ascontiguousarray(x.T), copy.copy(x)], np.eye(*x.shape, dtype=x.dtype)
    for own in apart:
        own[0] = 0
    np.add(x, x, out=eye)
    np.fill_diagonal(eye, 1)
    return x + eye if isinstance(x, np.ndarray) and np.isscalar(x[0, 0]) else x


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


for name in (
    "exp exp2 expm1 sin cos arctan sinh cosh tanh arcsinh cbrt square negative "
    "positive conjugate absolute fabs sign floor ceil trunc rint round"
).split():
    case(name, getattr(np, name))
for name in "sqrt log log2 log10 log1p reciprocal arccosh".split():
    case(name, lambda x, f=getattr(np, name): f(abs(x) + 1.5))
for name in "tan arcsin arccos arctanh".split():
    case(name, lambda x, f=getattr(np, name): f(x.clip(-0.875, 0.875)))
for (
    name
) in "add subtract multiply maximum minimum fmax fmin hypot arctan2 copysign logaddexp".split():
    case(name, getattr(np, name), M, M[1:])
for name in "divide fmod remainder".split():
    case(name, lambda x, y, f=getattr(np, name): f(x, np.maximum(abs(y), 0.5)), M, M)
for name in "less less_equal greater greater_equal equal not_equal".split():
    case(name, lambda x, y, f=getattr(np, name): np.where(f(x, y), x, 2 * y), M, M)
for axis in None, 0, 1:
    for name in "sum mean max min var std cumsum argmax argmin sort argsort".split():
        case(f"{name} {axis}", lambda x, f=getattr(np, name), a=axis: f(x, axis=a))
    case(f"norm {axis}", lambda x, a=axis: np.linalg.norm(x, axis=a))
case("prod", lambda x: (np.prod(x / 16 + 1, 1), np.cumprod(x / 16 + 1, 0)))
case(
    "reduce",
    lambda x: (np.add.reduce(x), np.maximum.accumulate(x, 1), x.var(1, ddof=1), np.diff(x)),
)
case("powers", lambda x: (x**2 + x**3, abs(x) ** 0.5, (abs(x) + 1) ** -1.7, x // 0.5))
case(
    "logic",
    lambda x: (
        x * ((x > 0) & ~(x > 1) | np.isnan(x) | np.isinf(x)) * np.isfinite(x).all() + (x > 2).any(0)
    ),
)
case("matmul", lambda a, b: a @ b.T, (2, 20, 70), (24, 70))
case(
    "dots", lambda a, v: (a.dot(v), v @ v, np.inner(a, a), np.outer(v, v), np.vdot(a, a)), M, M[1:]
)
case("tensordot", lambda a, b: np.tensordot(a, b, ([0, 2], [2, 1])), (3, 4, 5), (6, 5, 3))
case("einsum", lambda a, b: np.einsum("...hid,...hjd->...jih", a, b), (2, 3, 5, 30), (2, 3, 4, 30))
case(
    "einsum of one",
    lambda a: (np.einsum("ij->j", a), np.einsum("ii->i", a), np.trace(a), np.einsum("ji", a)),
    (9, 9),
)
for mode in "full", "same", "valid":
    case(
        f"convolve {mode}",
        lambda a, v, m=mode: (np.convolve(a, v, m), np.correlate(a, v, m), np.correlate(v, a, m)),
        (40,),
        (6,),
    )
case("views", lambda x: (2 * x).T[::-2, None].reshape(-1, 4).swapaxes(0, 1)[..., 3:])
case(
    "moves",
    lambda x: (
        np.roll(np.tril(2 * x), 3),
        np.tile(x[0], 2),
        np.repeat(x, 2, 0),
        x[[3, 0, 3]],
        x[x > 0],
    ),
)
case(
    "joins",
    lambda x: (
        np.concatenate([x, 2 * x], 1),
        np.stack(np.split(2 * x, 3)),
        np.array([x[0, 0], 2 * x[1, 1]]),
    ),
)
case(
    "pad",
    lambda x: (np.pad(2 * x, 2), np.pad(x, (1, 3), "reflect"), np.pad(x, 1, constant_values=0.1)),
)
case("windows", lambda x: np.lib.stride_tricks.sliding_window_view(x, 5, 1).mean(-1))
case("chosen", lambda x: np.take_along_axis(x, np.argsort(x.round(), 1)[:, -1:], 1) * 0 + x)
case("casts", lambda x: (x.astype(np.float64) * 3).astype(x.dtype) + x.astype(np.int8))
case("wide trace", np.trace, (8, 400))
case("lists", lambda x: (np.convolve(x[0], [1, 2, 1]), np.sum([x, 2 * x], 0), x.clip(0)))
case("outer", lambda x: np.subtract.outer(x[0], x[1]) + np.meshgrid(x[0], 2 * x[1])[1])
case("orders", lambda x: ((x.T * 2).ravel("K"), np.append(x.flatten("F"), 2 * x[0])))
case(
    "as_strided",
    lambda x: np.lib.stride_tricks.as_strided(y := 2 * x, (5, 3, 3), (y.strides[0], *y.strides)),
)
case("add.at", histogram)
case("aliases", aliases)
case("scalars", prefixes, (9,))
case("loops", loops, (6, 8), (3,))
case("stencil", lambda u: stencil(u.copy()))
case("softmax", softmax)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("name", CASES)
def test_operation(name, dtype):
    reference, shapes = CASES[name]
    draw = np.random.default_rng(1)
    judge(
        reference,
        [draw.normal(size=shape).astype(dtype) for shape in shapes],
        dtype != np.float16,
    )


@pytest.mark.parametrize("name", "erf erfc erfinv expit exp10 gamma gammaln".split())
def test_scipys_functions(name):
    profile = "cuda" if name == "erfinv" else "ieee"
    judge(
        getattr(scipy.special, name), [np.linspace(0.1, 0.9, 99, dtype=np.float32)], profile=profile
    )


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
def test_scipys_families(name, axis):
    own, x = (
        getattr(scipy.special, name),
        np.random.default_rng(1).normal(size=M).astype(np.float32),
    )
    judge(lambda x: (own(x, axis), getattr(scipy.special, name)(x, axis=axis)), [x])
    assert getattr(scipy.special, name) is own


def test_arithmetic_on_integer_inputs_is_followed():
    image = np.random.default_rng(1).integers(0, 256, (5, 999), np.uint8)
    serial = np.cumsum(image.astype(np.float32) / 255, 1)[:, -1]
    errbound.assert_close(serial, lambda image: (image.astype(np.float32) / 255).sum(1), image)


@pytest.mark.parametrize("decimals", [-5, -2, -1, 1, 2, 4, 5])
def test_rounding_to_decimals_on_every_f16(decimals):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        report = errbound.verify(
            x.round(decimals), np.round, x, decimals, profile="portable", causes=False
        )
    assert report.verdict in ("pass", "inconclusive"), report


def assigned(x, dtype):
    y = np.zeros(x.shape, dtype)
    y[...] = x * 9
    return y


CASTS = {
    "concatenate": lambda x, dtype: np.concatenate([x, x * 3], dtype=dtype, casting="unsafe"),
    "vstack": lambda x, dtype: np.vstack([x, np.linspace(0, 3, 6)], dtype=dtype, casting="unsafe"),
    "pad": lambda x, dtype: np.pad(x.astype(dtype), 1, constant_values=2.1),
    "sum": lambda x, dtype: np.sum(x * 3, 1, dtype=dtype),
    "sum by place": lambda x, dtype: x.sum(1, dtype),
    "cumsum": lambda x, dtype: np.cumsum(x * 3, 1, dtype=dtype),
    "mean": lambda x, dtype: x.mean(1, dtype=dtype),
    "assignment": assigned,
}


@pytest.mark.parametrize("dtype", [np.float16, np.int32])
@pytest.mark.parametrize("name", CASTS)
def test_a_cast_within_an_operation(name, dtype):
    x = np.random.default_rng(1).normal(0, 20, (40, 6)).astype(np.float32)
    judge(lambda x: CASTS[name](x, dtype).astype(np.float32) * 2, [x], False, profile="portable")


def test_a_type_is_no_array():
    x = np.random.default_rng(1).normal(size=M)
    judge(lambda x: np.sum(x * 3 > 0, dtype=np.int32), [x])
    judge(lambda x, dtype: x.astype(dtype) * 3, [x, np.float32])


def test_narrow_types_of_ml_dtypes():
    x = np.random.default_rng(1).normal(size=M).astype(ml_dtypes.bfloat16)
    judge(lambda x: np.tanh(x * x).astype(ml_dtypes.float8_e4m3fn), [x], False)


@pytest.mark.parametrize(("name", "format"), arrays.FORMATS.items())
def test_each_format_is_read_and_cast_to(name, format):
    dtype, x = np.dtype(name), np.linspace(-1.9, 1.9, 99)
    judge(lambda x: x.astype(np.float64) * 3, [x.astype(dtype)])
    judge(lambda x: (x * 3).astype(dtype), [x], dtype.itemsize > 2)
    assert (format in graph.HALVES) == (dtype.itemsize == 2)


def test_the_inputs_and_numpy_stay_as_they_were():
    u, zeros = np.random.default_rng(1).normal(size=M), np.zeros
    before = u.copy()
    errbound.assert_close(stencil(u.copy()), stencil, u)
    assert np.array_equal(u, before) and np.zeros is zeros


def into_a_plain_array(x):
    y = np.linspace(0, 1, 37)
    y[:] = x[0]
    return y


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (np.linalg.pinv, "numpy.linalg.pinv has no rule"),
        (lambda x: abs(np.fft.fft(x)), "numpy.absolute on complex"),
        (lambda x: x + np.random.rand(37), "is random"),
        (lambda x: x + np.random.default_rng().normal(size=37), "is random"),
        (lambda x: np.sum(x, where=x > 0), "with these arguments"),
        (lambda x: x * float(x.sum()), "rounding could change"),
        (lambda x: x.view(np.int64), "ndarray.view"),
        (lambda x: np.add(x[0], 1, out=np.linspace(0, 1, 37)), "writing to a plain"),
        (lambda x: np.mean(x.astype("f2"), 0, out=np.zeros(37, "f2")), "narrower out="),
        (lambda x: np.add.reduce(x, out=np.zeros(37, np.float16)), "narrower out="),
        (lambda x: np.take(x, [0], 0, np.zeros((1, 37))), "with these arguments"),
        (lambda x: np.clip(x, 0, 1, np.zeros(M)), "with these arguments"),
        (lambda x: x + random.random(), "is random"),
        (lambda x: x + randn(37), "own result lies outside"),
        (lambda x: (x * 1000).astype(np.int8), "beyond its range"),
        (lambda x: assigned(x * 1000, np.int8), "beyond its range"),
        (lambda x: (x > 0) * 2**60, "integers that f64 cannot hold"),
        (np.ma.masked_invalid, "out of errbound's sight"),
        (into_a_plain_array, "out of errbound's sight"),
        (lambda x: np.linspace(0, 1, 3), "does not come from its inputs"),
    ],
)
def test_what_cannot_be_followed_is_refused(reference, words):
    with pytest.raises(errbound.Error, match=words):
        errbound.analyze(reference, np.random.default_rng(1).normal(size=M))
