"""PyTorch's operations, as (name, reference, shapes of normal inputs)."""

import math

import torch
from torch.nn import functional as F

M = (12, 37)
IMAGE = (3, 4, 9, 10)
VOLUME = (2, 4, 5, 6, 7)
HEADS = (2, 4, 40, 16)
INDICES = torch.tensor([3, 0, 3, 7, 11, 3])
TARGETS = torch.arange(12) * 3
MASK = torch.arange(12 * 37).view(M) % 3 == 0
SEEN = torch.arange(1600).view(40, 40) % 7 != 1
CASES = []


def case(name, reference, *shapes):
    CASES.append((name, reference, shapes or (M,)))


def positive(x):
    return x.abs() + 0.25


def written(x, y):
    out = torch.empty(12, 40, dtype=x.dtype)
    for i in range(12):
        out[i, :37] = x[i] * y[11 - i]
    out[:, 37:] = 0.1
    out[2:5].t().mul_(x[0, :3].clone())
    out[out > 1] = 1
    return out.view(-1)[::3]


def statistics(x, w, b):
    mean, variance = torch.zeros(4, dtype=x.dtype), torch.ones(4, dtype=x.dtype)
    y = F.batch_norm(x, mean, variance, w, b, training=True)
    return y, mean, variance


for name in (
    "exp exp2 expm1 sin cos atan sinh cosh tanh asinh erf erfc "
    "neg abs sign sigmoid relu floor ceil "
    "trunc round square frac"
).split():
    case(name, getattr(torch, name))
for name in "sqrt rsqrt log log2 log10 log1p reciprocal".split():
    case(name, lambda x, f=getattr(torch, name): f(positive(x)))
for name in "tan asin acos atanh".split():
    case(name, lambda x, f=getattr(torch, name): f(x.clamp(-0.875, 0.875)))
case("lgamma", lambda x: x * torch.lgamma(positive(x.detach())))
case("acosh", lambda x: torch.acosh(x.abs() + 1.5))
for name in (
    "silu mish gelu elu selu celu softplus softsign hardsigmoid "
    "hardswish hardtanh leaky_relu relu6 "
    "logsigmoid tanhshrink softshrink hardshrink normalize"
).split():
    case(name, getattr(F, name))
for name in "add sub rsub mul maximum minimum atan2 hypot copysign logaddexp".split():
    case(name, getattr(torch, name), M, M[1:])
for name in "div fmod remainder".split():
    case(name, lambda x, y, f=getattr(torch, name): f(x, y.abs().clamp(min=0.5)), M, M)
for name in "lt le gt ge eq ne".split():
    case(
        name,
        lambda x, y, f=getattr(torch, name): torch.where(f(x.relu(), y.relu()), x, y * 2),
        M,
        M,
    )
for exponent in 2, 3, 0.5, -0.5, -1, -2, 1.7, 4:
    case(f"pow {exponent}", lambda x, e=exponent: positive(x) ** e)
case("pow of tensors", lambda x, y: positive(x) ** y + 2**y, M, M)
case(
    "floor_divide",
    lambda x: (x.detach().relu() // 0.5, torch.div(x.relu(), 0.25, rounding_mode="trunc")),
)
case("scalars", lambda x: (x * 0.1 + 0.3, 1.7 - x / 3, torch.add(x, x.flip(0), alpha=0.3)))
case("gelu tanh", lambda x: F.gelu(x, approximate="tanh"))
case("glu", F.glu, (12, 38))
case("prelu", F.prelu, IMAGE, (4,))
case("in place", lambda x: F.elu(F.silu(x * 2, inplace=True) + 0, inplace=True))
case(
    "clamp",
    lambda x: (x.clamp(-0.3, 0.7), x.clamp_min(0.1), x.clamp_max(0.1), F.threshold(x, 0.5, 2)),
)
case(
    "logic", lambda x: x.masked_fill((x.relu() > 1) & ~(x.relu() > 2) | (x.relu() == 0) ^ MASK, 0.3)
)
case(
    "tests",
    lambda x: (
        x + (x * 2).isnan() + (x * 2).isinf() + (x.relu() > 2).any(1, True) * (x.relu() < 9).all()
    ),
)
case("lerp", lambda x, y: (torch.lerp(x, y, 0.25), torch.addcmul(x, x, y, value=0.5)), M, M)
case("casts", lambda x: (x.double() * 3).to(x.dtype) + x.relu().long())
case(
    "ranges",
    lambda x: (
        x * torch.arange(0, 3.65, 0.1, dtype=x.dtype) + torch.linspace(-1, 2, 37, dtype=x.dtype)
    ),
)
case("filled", lambda x: x * torch.full_like(x, 0.1) + x.new_full((1,), 0.7) + torch.ones_like(x))

for dim in 0, 1:
    for name in (
        "sum mean amax amin cumsum logsumexp softmax log_softmax var std var_mean std_mean norm"
    ).split():
        case(f"{name} {dim}", lambda x, f=getattr(torch, name), d=dim: f(x, dim=d))
    for name in "max min argmax argmin sort".split():
        case(f"{name} {dim}", lambda x, f=getattr(torch, name), d=dim: f(x * 2, dim=d))
    case(f"prod {dim}", lambda x, d=dim: (x.clamp(-2, 2) / 8 + 1).prod(d))
    case(f"cumprod {dim}", lambda x, d=dim: (x.clamp(-2, 2) / 8 + 1).cumprod(d))
case("all axes", lambda x: (x.sum(), x.mean(), x.max(), x.min(), x.var(), x.norm(), x.norm(1)))
case("no axes", lambda x: (x.sum(()), x.amax(()), (x * 2 > 0).any(()), (x * 2 > 0).all(())))
case("two axes", lambda x: (x.sum((0, 2)), x.mean((1, 3), keepdim=True), x.amax((2, 3))), IMAGE)
case("topk", lambda x: torch.topk(x * 2, 5))
case("smallest", lambda x: torch.topk(x * 2, 3, dim=0, largest=False)[0])
case("offset variance", lambda x: (x.round() + 20).var(1))

case("mm", torch.mm, (20, 300), (300, 24))
case("bmm", torch.matmul, (3, 2, 20, 70), (2, 70, 9))
case("mv", torch.mv, M, M[1:])
case("dot", torch.dot, (999,), (999,))
case("linear", F.linear, (2, 10, 300), (24, 300), (24,))
case("addmm", lambda c, a, b: torch.addmm(c, a, b, beta=0.3, alpha=1.7), (24,), (20, 70), (70, 24))
case("addmv", torch.addmv, M[:1], M, M[1:])
case("baddbmm", torch.baddbmm, (3, 5, 9), (3, 5, 70), (3, 70, 9))
case("product and bias", lambda a, b, c: a @ b + c, (20, 70), (70, 24), (24,))
case("einsum", lambda a, b: torch.einsum("bij,bkj->bki", a, b), (3, 5, 70), (3, 9, 70))
case("conv1d", lambda x, w: F.conv1d(x, w, stride=2, dilation=3), (2, 4, 40), (6, 4, 3))
case("conv2d", lambda x, w, b: F.conv2d(x, w, b, padding=1), IMAGE, (6, 4, 3, 3), (6,))
case(
    "grouped conv2d",
    lambda x, w: F.conv2d(x, w, None, (2, 1), (0, 2), (1, 2), 2),
    IMAGE,
    (6, 2, 2, 3),
)
case("depthwise conv2d", lambda x, w: F.conv2d(x, w, groups=4), IMAGE, (4, 1, 3, 3))
case("conv3d", lambda x, w, b: F.conv3d(x, w, b, stride=2), VOLUME, (3, 4, 2, 3, 2), (3,))
case("conv_transpose1d", lambda x, w: F.conv_transpose1d(x, w, dilation=2), (2, 4, 20), (4, 3, 3))
case(
    "conv_transpose2d",
    lambda x, w, b: F.conv_transpose2d(x, w, b, 2, 1, 1, 2),
    IMAGE,
    (4, 3, 3, 3),
    (6,),
)
case("conv_transpose3d", lambda x, w: F.conv_transpose3d(x, w, stride=2), VOLUME, (4, 2, 3, 3, 3))

case("max_pool1d", lambda x: F.max_pool1d(x, 4, 2, 2, 3), (2, 3, 40))
case(
    "max_pool2d",
    lambda x: F.max_pool2d(x.round() * 2, 3, 2, 1, ceil_mode=True, return_indices=True),
    IMAGE,
)
case("max_pool3d", lambda x: F.max_pool3d(x, 2), VOLUME)
case("adaptive_max_pool2d", lambda x: F.adaptive_max_pool2d(x, (4, 1)), IMAGE)
case("adaptive_max_pool3d", lambda x: F.adaptive_max_pool3d(x, 2), VOLUME)
case("avg_pool1d", lambda x: F.avg_pool1d(x, 12, 5, 3), (2, 3, 40))
case("avg_pool2d", lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True), IMAGE)
case("avg_pool2d inside", lambda x: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), IMAGE)
case("avg_pool3d", lambda x: F.avg_pool3d(x, 2, divisor_override=3), VOLUME)
case("adaptive_avg_pool2d", lambda x: F.adaptive_avg_pool2d(x, (4, 3)), IMAGE)
case("adaptive_avg_pool3d", lambda x: F.adaptive_avg_pool3d(x, (2, 4, 3)), VOLUME)

for offset in 0, 8:
    case(
        f"layer_norm {offset}",
        lambda x, w, b, o=offset: F.layer_norm(x + o, (37,), w, b),
        M,
        M[1:],
        M[1:],
    )
    case(
        f"group_norm {offset}",
        lambda x, w, b, o=offset: F.group_norm(x + o, 2, w, b),
        IMAGE,
        (4,),
        (4,),
    )
    case(f"instance_norm {offset}", lambda x, o=offset: F.instance_norm(x + o), IMAGE)
    case(
        f"batch_norm {offset}", lambda x, w, b, o=offset: statistics(x + o, w, b), IMAGE, (4,), (4,)
    )
    case(
        f"batch_norm 1d {offset}",
        lambda x, o=offset: F.batch_norm(x + o, None, None, training=True),
        (37, 12),
    )
case("layer_norm of two axes", lambda x: F.layer_norm(x, (9, 10)), IMAGE)
case("rms_norm", lambda x, w: F.rms_norm(x, (37,), w, 1e-5), M, M[1:])
case(
    "batch_norm eval",
    lambda x, w, b: F.batch_norm(x + 100, b.detach() + 100, positive(w.detach()), w, b),
    IMAGE,
    (4,),
    (4,),
)

attention = F.scaled_dot_product_attention
case("attention", attention, HEADS, HEADS, HEADS)
case(
    "causal attention", lambda *qkv: attention(*qkv, is_causal=True, scale=0.2), HEADS, HEADS, HEADS
)
case("masked attention", lambda *qkv: attention(*qkv, attn_mask=SEEN), HEADS, HEADS, HEADS)
case(
    "grouped attention",
    lambda *qkv: attention(*qkv, enable_gqa=True),
    HEADS,
    (2, 2, 40, 16),
    (2, 2, 40, 16),
)
case("attention of matrices", attention, HEADS[2:], HEADS[2:], (40, 5))
case(
    "written attention",
    lambda q, k, v: (q @ k.mT / 4).masked_fill(~SEEN, -math.inf).softmax(-1) @ v,
    HEADS,
    HEADS,
    HEADS,
)

case("cross_entropy", lambda x: F.cross_entropy(x, TARGETS))
for (
    name
) in "mse_loss l1_loss smooth_l1_loss huber_loss cosine_similarity pairwise_distance".split():
    case(name, getattr(F, name), M, M)
case(
    "kl_div",
    lambda x, y: F.kl_div(x.log_softmax(1), y.detach().softmax(1), reduction="batchmean"),
    M,
    M,
)
case("bce", lambda x: F.binary_cross_entropy_with_logits(x, MASK.to(x.dtype)))

case(
    "views", lambda x: (x * 2).t()[3:30:2].unsqueeze(1).expand(-1, 3, -1).reshape(6, -1).chunk(2)[1]
)
case("windows", lambda x: (x * 2).unfold(1, 5, 3) + (x * 2).diagonal()[:, None, None])
case("cat", lambda x, y: torch.cat([x * 2, y, torch.stack([x[:, 0], y[:, 1] * 2], 1)], 1), M, M)
case("index", lambda x: ((x * 2)[INDICES], (x * 2)[MASK], (x * 2).index_select(1, INDICES)))
case("embedding", lambda x: F.embedding(INDICES, x * 2))
case("gather", lambda x: (x * 2).gather(1, INDICES.expand(12, 6)))
case("scatter", lambda x, y: (x * 2).scatter(1, TARGETS.expand(12, 12), y * 2), M, (12, 12))
case("scatter_add", lambda x, y: x.scatter_add(1, INDICES.expand(12, 6), y), M, (12, 6))
case("index_add", lambda x, y: x.index_add(0, INDICES, y), M, (6, 37))
case(
    "moves",
    lambda x: ((x * 2).flip(1).roll(3, 0).tril(4).repeat(2, 1), torch.diag(x[0] * 2), x.triu()),
)
for mode in "constant", "reflect", "replicate", "circular":
    case(f"pad {mode}", lambda x, m=mode: F.pad(x * 2, (2, 1, 0, 3), m), IMAGE)
case("pixel_shuffle", lambda x: F.pixel_shuffle(x * 2, 2), IMAGE)
case("unfold", lambda x: F.unfold(x * 2, 3, padding=1), IMAGE)
case("nearest", lambda x: F.interpolate(x * 2, scale_factor=2), IMAGE)
case("writes", written, M, M)

for mode, shape in ("linear", IMAGE[1:]), ("bilinear", IMAGE), ("trilinear", VOLUME):
    case(mode, lambda x, m=mode: F.interpolate(x, scale_factor=1.5, mode=m), shape)
    case(
        f"aligned {mode}", lambda x, m=mode: F.interpolate(x, 13, mode=m, align_corners=True), shape
    )
case(
    "strided batch_norm",
    lambda x, w, b: F.batch_norm(x.mT, None, None, w, b, True),
    (8, 6, 4),
    (4,),
    (4,),
)
case("long cross_entropy", lambda x: F.cross_entropy(x, TARGETS.repeat(30)), (360, 37))
case("peaked softmax", lambda x: (x * 6).softmax(0), (5, 2000))
case("large floor_divide", lambda x, y: x + (x.detach() * 300 // positive(y.detach())), M, M)
case("fmax", lambda x, y: torch.fmax(x, y) + torch.fmin(x, y * 2), M, M)
case("median", lambda x: (x.median(1)[0], x.median(), x.kthvalue(3, 0)[0]))
case("cdist", lambda x, y: x.sum() + torch.cdist(x.detach(), y.detach(), 3), M, (5, 37))
case(
    "constants in f32",
    lambda x: (x.float().clamp(min=0.1).double() * torch.full((1,), 0.1)).to(x.dtype),
)
