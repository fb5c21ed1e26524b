"""PyTorch's fused attentions, forwards and backwards. Each backend has a schema of its own."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import formulas, graph
from .aten_rules import Call
from .formulas import Partials, product
from .graph import Node, either, function, loosened, rounded, transposed, where

BACKENDS = ("flash_attention_for_cpu", "flash_attention", "efficient_attention", "cudnn_attention")
FORWARD = {f"_scaled_dot_product_{name}" for name in BACKENDS}
BACKWARD = {f"{name}_backward" for name in FORWARD}


def _mask(given: Mapping[str, Any]) -> Node | None:
    mask: Node | None = given.get("attn_mask") or given.get("attn_bias")
    return mask


def forward(given: Mapping[str, Any]) -> list[Node]:
    """The arguments have their schema's names."""
    q, k, v = given["query"], given["key"], given["value"]
    mask = _mask(given)
    y = formulas.attention(q, k, v, mask, bool(given.get("is_causal")), given.get("scale"))
    if mask is None:
        return [y]
    # PyTorch gives 0 for a query that sees no key.
    return [where(graph.equal(formulas.fold(mask, [-1], graph.maximum), -math.inf), 0, y)]


def _summed_to(x: Node, like: Node) -> Node:
    """Over the heads that share it."""
    heads = like.shape[-3]
    return formulas.total(
        graph.reshape(x, [x.shape[0], heads, x.shape[1] // heads, *x.shape[2:]]), [2]
    )


def backward(call: Call, given: Mapping[str, Any]) -> list[Node]:
    """Kernels find the probabilities again from the log-sum-exp, and store them as factors."""
    gradient = given.get("grad_out") or given["grad_out_"]
    q = given["query"]
    k, v = (formulas.shared_heads(given[name], q.shape[-3]) for name in ("key", "value"))
    scale = 1 / math.sqrt(q.shape[-1]) if given.get("scale") is None else given["scale"]
    scores = loosened(graph.gemm(q, transposed(k)) * scale, 3)
    if (mask := _mask(given)) is not None:
        scores = scores + mask
    if given.get("is_causal"):
        scores = where(graph.data(np.tri(*scores.shape[-2:], dtype=bool)), scores, -math.inf)
    logarithm = formulas.logsumexp(scores, [scores.ndim - 1])
    weights = graph.equivalent(
        graph.along("softmax", scores, -1), function("exp", scores - logarithm)
    )
    weights = where(graph.equal(logarithm, -math.inf), 0, weights)
    of_weights = graph.gemm(gradient, transposed(v))
    last = [scores.ndim - 1]
    common = either(
        formulas.total(weights * of_weights, last),
        formulas.total(rounded(gradient * given["out"], call.narrow_on_cpu), last),
    )
    of_scores = product(weights, loosened(of_weights, 1) - loosened(common, 1))
    if call.narrow:
        weights, of_scores = (graph.narrowed(x, call.narrow) for x in (weights, of_scores))

    def gradient_of(a: Node, b: Node, factor: float) -> Node:
        # On the CPU, a block of 32 terms or more is added to a stored total.
        sharing = q.shape[-3] // given["key"].shape[-3]
        stored = Partials(call.narrow_on_cpu, -(-b.shape[-2] // 32) * sharing)
        return stored(graph.gemm(a, stored(b), None, factor))

    return [
        gradient_of(of_scores, k, scale),
        _summed_to(gradient_of(transposed(of_scores), q, scale), given["key"]),
        _summed_to(gradient_of(transposed(weights), gradient, 1), given["value"]),
    ]
