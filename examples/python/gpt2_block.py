"""One block of distilgpt2 as transformers has it, against a fused version. It downloads 350 MB."""

import errbound
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

NAME = "distilbert/distilgpt2"
TEXT = "A fast kernel's result differs from the reference. Is that rounding, or is it a bug?"


def fused(block: nn.Module, x: Tensor, gelu: str) -> tuple[Tensor, dict[str, Tensor]]:
    """Flash attention, GELU in one step, and each residual in its product's accumulator."""
    weights = dict(block.named_parameters())

    def linear(name: str, x: Tensor, start: Tensor | float = 0) -> Tensor:
        return torch.addmm(weights[f"{name}.bias"] + start, x, weights[f"{name}.weight"])

    def norm(name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, [768], weights[f"{name}.weight"], weights[f"{name}.bias"])

    x = x[0]
    qkv = linear("attn.c_attn", norm("ln_1", x))
    q, k, v = qkv.view(1, -1, 3, 12, 64).permute(2, 0, 3, 1, 4)
    heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = linear("attn.c_proj", heads[0].transpose(0, 1).flatten(1), x)
    normed = norm("ln_2", x)
    wide = linear("mlp.c_fc", normed)
    active = functional.gelu(wide, approximate=gelu)
    stages = {"attn.c_attn": qkv, "ln_2": normed, "mlp.c_fc": wide, "mlp.act": active}
    return linear("mlp.c_proj", active, x)[None], {name: own[None] for name, own in stages.items()}


torch.set_grad_enabled(False)
model = AutoModel.from_pretrained(NAME).eval()
tokens = AutoTokenizer.from_pretrained(NAME)(TEXT, return_tensors="pt")
x = model(**tokens, output_hidden_states=True).hidden_states[1]
block = model.h[1]

y, stages = fused(block, x, "tanh")
report = errbound.verify(y, block, x)
print(f"The whole block\n{report}\n")
assert report

report = errbound.verify(y, block, x, intermediates=stages)
print(f"Stage by stage\n{report}\n")
assert report.basis == "proof"

y, stages = fused(block, x, "none")
report = errbound.verify(y, block, x, intermediates=stages, causes=False)
print(f"With GELU by erf, where GPT-2 has it by tanh\n{report}")
assert report.first_wrong == "mlp.act"
