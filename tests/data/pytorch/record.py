"""Writes the recordings beside this file. They come from PyTorch 2.10.0 on a CPU with AVX2."""

import pathlib

import numpy
import torch
from torch.nn import functional


def save(name, **tensors):
    arrays = {key: value.float().squeeze().numpy() for key, value in tensors.items()}
    numpy.savez_compressed(pathlib.Path(__file__).with_name(name), **arrays)


torch.manual_seed(1)
attention = functional.scaled_dot_product_attention
for name, dtype in ("bf16", torch.bfloat16), ("f16", torch.float16):
    q, k, v = torch.randn(3, 1, 1, 32, 64).to(dtype)
    save(f"attention-{name}", q=q, k=k, v=v, y=attention(q, k, v))

# A causal mask with five keys of left padding, so that the first five queries see nothing.
q, k, v = torch.randn(3, 1, 1, 24, 16)
hidden = (torch.arange(24) < 5) | torch.ones(24, 24, dtype=torch.bool).triu(1)
mask = -1e30 * hidden
save("attention-padded", q=q, k=k, v=v, mask=mask, y=attention(q, k, v, attn_mask=mask))

# Some values equal their row's mean, which two passes find exactly.
x = torch.randint(-8, 8, (256, 16)).float()
save("layer-norm", x=x, y=functional.layer_norm(x, (16,), eps=1e-5))
# Group normalisation folds its statistics into x a + b.
x = torch.randint(92, 108, (64, 16)).float()
gamma, beta = torch.randn(2, 16)
save("group-norm", x=x, gamma=gamma, beta=beta, y=functional.group_norm(x, 1, gamma, beta, 1e-5))
