"""Each operation against what PyTorch really gives, forwards and backwards."""

import errbound
import pytest
import torch
from errbound import trees
from judging import judge
from torch_cases import CASES

TYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
each_type = pytest.mark.parametrize("dtype", TYPES, ids=str)


def has_gradient(reference, shapes):
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    return trees.leaves(reference(*inputs))[0].requires_grad


def each_case(is_wanted=lambda reference, shapes: True):
    cases = [pytest.param(*case, id=name) for name, *case in CASES if is_wanted(*case)]
    return pytest.mark.parametrize(("reference", "shapes"), cases)


@pytest.fixture(params=["twins", "tuned"])
def engine(request, monkeypatch):
    """The tuned one also meets PyTorch's own loops, in place of oneDNN's."""
    is_tuned = request.param == "tuned"
    monkeypatch.setattr(errbound.declaration.Program, "TWINS_AFFORD", -1 if is_tuned else 2**20)
    with torch.backends.mkldnn.flags(enabled=not is_tuned, allow_tf32=None):
        yield


def inputs_for(reference, shapes, dtype):
    inputs = [torch.randn(shape).to(dtype) for shape in shapes]
    try:
        reference(*inputs)
    except NotImplementedError as error:
        pytest.skip(f"PyTorch: {error}")
    return inputs


@each_type
@each_case()
def test_forwards(reference, shapes, dtype, engine):
    judge(reference, inputs_for(reference, shapes, dtype), dtype.itemsize > 2)


@each_type
@each_case(has_gradient)
def test_backwards(reference, shapes, dtype, engine):
    inputs = [x.requires_grad_() for x in inputs_for(reference, shapes, dtype)]
    first = trees.leaves(reference(*inputs))[0]

    def gradients(seed, *inputs):
        return torch.autograd.grad(
            trees.leaves(reference(*inputs))[0], inputs, seed, allow_unused=True
        )

    judge(gradients, [torch.randn(first.shape).to(dtype), *inputs], dtype.itemsize > 2)
