"""What a check costs beside the reference's own run in f64, or with `memory` at 10^8 elements."""

import copy
import resource
import subprocess
import sys
import time

import errbound
import torch
from torch import nn

BLOCKS = {
    "MLP": lambda: (
        nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.Linear(4096, 1024)),
        torch.randn(1024, 1024),
    ),
    "convolution block": lambda: (
        nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64).eval(), nn.ReLU()),
        torch.randn(16, 64, 56, 56),
    ),
    "transformer block": lambda: (
        nn.TransformerEncoderLayer(768, 12, 3072, 0, "gelu", batch_first=True, norm_first=True),
        torch.randn(2, 512, 768),
    ),
}
LARGE = {
    "softmax": lambda: (nn.Softmax(-1), torch.randn(10**4, 10**4)),
    "linear and SiLU": lambda: (
        nn.Sequential(nn.Linear(64, 10**4), nn.SiLU()),
        torch.randn(10**4, 64),
    ),
    "convolution and ReLU": lambda: (
        nn.Sequential(nn.Conv2d(4, 100, 3, padding=1), nn.ReLU()),
        torch.randn(100, 4, 100, 100),
    ),
}


def best_seconds(work):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def speed(name, block, x):
    wide, wide_x, y = copy.deepcopy(block).double(), x.double(), block(x)
    peer = best_seconds(lambda: wide(wide_x))
    own = best_seconds(lambda: errbound.assert_close(y, block, x))
    basis = errbound.verify(y, block, x).basis
    print(f"| {name} | {peer * 1e3:.0f} ms | {own / peer:.1f} | {basis} |")


def memory(name, block, x):
    y, start = block(x), time.perf_counter()
    errbound.assert_close(y, block, x)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"| {name} | {time.perf_counter() - start:.0f} s | {peak:.1f} GiB |")


torch.manual_seed(0)
torch.set_grad_enabled(False)
for chosen in sys.argv[1:] or BLOCKS:
    if chosen == "memory":
        for each in LARGE:
            subprocess.run([sys.executable, __file__, each], check=True)
    elif chosen in LARGE:
        memory(chosen, *LARGE[chosen]())
    else:
        speed(chosen, *BLOCKS[chosen]())
