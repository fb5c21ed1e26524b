"""A Triton softmax and matmul, right and with a planted bug. Without a GPU, Triton interprets."""

import os

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import.

import errbound  # noqa: E402
import triton  # noqa: E402
import triton.language as tl  # noqa: E402


@triton.jit
def softmax_kernel(x, y, n, padding, width: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.arange(0, width)
    places = tl.program_id(0) * n + columns
    row = tl.load(x + places, mask=columns < n, other=padding)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + places, weights / tl.sum(weights, 0), mask=columns < n)


@triton.jit
def matmul_kernel(a, b, c, n, k: tl.constexpr, total_type: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]
    columns = tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    inner = tl.arange(0, 16)
    total = tl.zeros((32, 32), total_type)
    for start in range(0, k, 16):
        left = tl.load(a + rows * k + start + inner[None, :])
        right = tl.load(b + (start + inner[:, None]) * n + columns)
        total += tl.dot(left, right).to(total_type)
    tl.store(c + rows * n + columns, total)


def softmax(x: torch.Tensor, padding: float) -> torch.Tensor:
    y = torch.empty_like(x)
    softmax_kernel[(len(x),)](x, y, x.shape[1], padding, triton.next_power_of_2(x.shape[1]))
    return y


def matmul(a: torch.Tensor, b: torch.Tensor, total_type: tl.dtype) -> torch.Tensor:
    c = a.new_empty(len(a), b.shape[1])
    matmul_kernel[len(a) // 32, b.shape[1] // 32](a, b, c, b.shape[1], len(b), total_type)
    return c


def show(title: str, report: errbound.Report, is_right: bool) -> None:
    print(f"{title}\n{report}\n")
    assert report.verdict in (["pass"] if is_right else ["fail", "suspect"])


torch.manual_seed(0)
x = 3 * torch.randn(16, 1000, device=DEVICE)
tolerance = errbound.analyze(torch.softmax, x, -1, profile="triton")
show("softmax", tolerance.check(softmax(x, -torch.inf)), True)
show("softmax that pads its rows with 0", tolerance.check(softmax(x, 0.0)), False)

a, b = torch.randn(64, 512, device=DEVICE).half(), torch.randn(512, 32, device=DEVICE).half()
for title, total_type in ("matmul", tl.float32), ("matmul that sums in f16", tl.float16):
    report = errbound.verify(matmul(a, b, total_type), torch.matmul, a, b, profile="triton")
    show(title, report, total_type == tl.float32)
