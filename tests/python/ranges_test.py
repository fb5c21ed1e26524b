"""Bounds for a range, against PyTorch's and numpy's own results in f32 and f64."""

import math

import errbound
import numpy as np
import pytest
import torch
from errbound import between, worst_case
from torch.nn import functional as F


def error_at(function, *inputs):
    wide = [x.double() if isinstance(x, torch.Tensor) else x for x in inputs]
    return (function(*inputs).double() - function(*wide)).abs().max().item()


def test_a_numpy_formula_has_a_bound_and_a_witness():
    def formula(v, w):
        return 6 * v - 0.5 * v * w / (1 - v)

    worst = worst_case(formula, between(-4.5, -0.3), between(0.4, 0.9), order="source")
    v, w = worst.witness
    assert v.dtype == np.float32 and -4.5 <= v <= -0.3 and 0.4 <= w <= 0.9
    seen = abs(float(formula(v, w)) - formula(float(v), float(w)))
    assert seen == pytest.approx(worst.reached, rel=1e-6)
    assert worst.error / 4 < seen <= worst.error
    assert not (worst.may_be_nan or worst.may_overflow) and worst.hi < 0
    assert "proven for every input" in str(worst)


@pytest.mark.parametrize(
    ("function", "most"),
    [
        (F.gelu, 2e-5),
        (F.silu, 2e-5),
        (F.softplus, 2e-5),
        (F.leaky_relu, 1e-7),
        (lambda x: torch.where(x * 3 > 0, x * 3, 0), 2e-6),
        (lambda x: x.softmax(-1), 2e-4),
        (lambda x: x.log_softmax(-1), 1e-3),
        (lambda x: F.rms_norm(x, x.shape[-1:], eps=1e-3), 1e-3),
        (lambda x: F.layer_norm(x, x.shape[-1:], eps=1.0), 1e-2),
        (lambda x: x @ x.T, 1e-2),
        (lambda x: x.cumsum(-1), 1e-3),
        (lambda x: F.scaled_dot_product_attention(x[None] / 8, x[None] / 8, x[None]), 1e-2),
    ],
)
@pytest.mark.parametrize("shape", [(2, 3), (500, 48)])
def test_pytorchs_results_lie_within_the_bound(function, most, shape):
    worst = worst_case(function, between(-4, 4, shape, torch.float32), boxes=2000, runs=64)
    inputs = [torch.rand(shape) * 8 - 4, 4 - torch.rand(shape) / 100, *(worst.witness or [])]
    assert max(error_at(function, x) for x in inputs) <= worst.error < most


def test_a_module_keeps_its_weights():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))
    worst = worst_case(model, between(0, 1, (1, 16), torch.float32))
    got = model(*worst.witness)
    assert (got - model.double()(worst.witness[0].double())).abs().max() <= worst.error < 2e-5


def test_half_precision_and_several_outputs():
    worst = worst_case(lambda x: (x * x, x + 1), between(0, 300, 4, torch.float16))
    assert worst.outputs["out0"].may_overflow and worst.error == math.inf
    assert worst.outputs["out1"].error == pytest.approx(0.125, rel=0.01)
    assert worst.witness[0].dtype == torch.float16 and worst.witness[0].max() > 255


def test_integers_that_may_wrap_around_are_refused():
    for dtype, cast in (
        (torch.float32, lambda x: x.to(torch.int8).float()),
        (np.float32, lambda x: x.astype(np.int8).astype(np.float32)),
    ):
        assert worst_case(cast, between(-128, 127, 2, dtype)).error < 1e-30
        with pytest.raises(errbound.Error, match="int8 may leave -128 to 127"):
            worst_case(cast, between(0, 128, 2, dtype))


def test_a_nan_among_many_given_numbers_counts():
    for nan in np.nan, -np.nan:
        weights = np.ones(20_000, np.float32)
        weights[7] = nan
        worst = worst_case(np.multiply, between(1, 2, 20_000), weights)
        assert worst.may_be_nan and worst.error == math.inf


def test_an_item_takes_the_type_of_a_tensor_without_axes():
    worst = worst_case(lambda x: x * x.item(), between(-1, 1, (), torch.float32))
    assert worst.error >= 2**-25


def test_formulas_keep_what_they_know_of_their_values():
    assert worst_case(torch.std, between(0, 1, 8, torch.float32), boxes=99).error < 0.01
    halves = between(-10, 10, (4, 16), torch.float16)
    assert worst_case(lambda x: x.log_softmax(-1), halves).error < 0.1


def test_what_depends_on_the_sample_is_refused():
    for function in lambda x: x if x.sum() > 0 else -x, lambda x: x[x > 0]:
        for dtype in np.float32, torch.float32:
            with pytest.raises(errbound.Error, match="the range or rounding could change"):
                worst_case(function, between(-1, 1, 3, dtype))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((2, 1), "reversed"),
        ((0, math.inf), "not finite"),
        ((0, 1, (3, 0)), "no elements"),
        ((0, 1, 3, np.int32), "no floating-point type"),
    ],
)
def test_a_bad_box_is_an_error(arguments, message):
    with pytest.raises(errbound.Error, match=message):
        between(*arguments)
