"""Each operation against what PyTorch really gives, forwards and backwards."""

import errbound
import pytest
import torch
from errbound import trees
from judging import judge
from torch_cases import CASES

TYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
each_case = pytest.mark.parametrize(
    ("reference", "shapes"), [x[1:] for x in CASES], ids=[x[0] for x in CASES]
)
each_type = pytest.mark.parametrize("dtype", TYPES, ids=str)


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
@each_case
def test_forwards(reference, shapes, dtype, engine):
    judge(reference, inputs_for(reference, shapes, dtype), dtype.itemsize > 2)


@each_type
@each_case
def test_backwards(reference, shapes, dtype, engine):
    inputs = [x.requires_grad_() for x in inputs_for(reference, shapes, dtype)]
    first = trees.leaves(reference(*inputs))[0]
    if not first.requires_grad:
        pytest.skip("it has no gradient")

    def gradients(seed, *inputs):
        return torch.autograd.grad(
            trees.leaves(reference(*inputs))[0], inputs, seed, allow_unused=True
        )

    judge(gradients, [torch.randn(first.shape).to(dtype), *inputs], dtype.itemsize > 2)
