"""The libraries' functions, on every 16-bit number and on a sweep of the wider ones."""

import errbound
import numpy as np
import pytest
import scipy.special
import torch
from torch.nn import functional as F

NAMES = (
    "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan asin acos"
    " atan sinh cosh tanh asinh acosh atanh erf erfc sigmoid"
)
FUNCTIONS = {name: getattr(torch, name) for name in NAMES.split()}
for name in (
    "gelu silu mish elu selu softplus softsign hardsigmoid hardswish leaky_relu logsigmoid".split()
):
    FUNCTIONS[name] = getattr(F, name)
FUNCTIONS["gelu tanh"] = lambda x: F.gelu(x, approximate="tanh")
for exponent in 2, 3, 0.5, -0.5, -1, -2:
    FUNCTIONS[f"pow {exponent}"] = lambda x, exponent=exponent: x**exponent


def numbers(dtype):
    if dtype.itemsize == 2:
        return torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    sizes = torch.cat([torch.rand(6000) * 16 - 10, torch.rand(2000) * 270 - 145]).double().exp2()
    return torch.cat(
        [sizes, -sizes, torch.tensor([0, 1, -1, torch.inf, -torch.inf, torch.nan])]
    ).to(dtype)


@pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16], ids=str
)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_result_is_rejected(name, dtype):
    x = numbers(dtype)
    report = errbound.verify(FUNCTIONS[name](x), FUNCTIONS[name], x, causes=False)
    assert report.verdict in ("pass", "inconclusive"), report


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("name", ["exp10", "gamma"])
def test_no_result_of_scipy_is_rejected(name, dtype):
    function, x = getattr(scipy.special, name), numbers(dtype).numpy()
    poles = np.arange(-190, 0, dtype=x.dtype)
    x = np.concatenate([x, poles, np.nextafter(poles, 0), poles + 0.5])
    report = errbound.verify(function(x), function, x, causes=False)
    assert report.verdict in ("pass", "inconclusive"), report


@pytest.mark.parametrize("library", [torch, np])
def test_signs_and_floored_quotients_of_special_values(library):
    def reference(x):
        return library.sign(x), x[:, None] // x

    x = library.asarray([np.nan, np.inf, -np.inf, 0, 1, -2.5])
    with np.errstate(all="ignore"):
        tolerance = errbound.analyze(reference, x, profile="portable")
        signs, quotients = reference(x)
    assert tolerance.check((signs, quotients)).verdict in ("pass", "inconclusive")
    signs[0] = np.nan if library is torch else 0
    assert tolerance.check((signs, quotients)).verdict == "fail"
