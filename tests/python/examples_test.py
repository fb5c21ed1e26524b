import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

ROOT = Path(__file__).parents[2]


def run(*arguments, folder=None):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def verdicts(text):
    return [
        line.partition(":")[0]
        for line in text.splitlines()
        if line.startswith(("pass:", "fail:", "suspect:"))
    ]


def test_triton_kernels():
    assert verdicts(run(ROOT / "examples/python/triton_kernels.py")) == ["pass", "fail"] * 2


def test_a_block_of_gpt2():
    try:
        snapshot_download("distilbert/distilgpt2", allow_patterns=["config.json"])
    except Exception as error:
        pytest.skip(f"distilgpt2 cannot be downloaded: {type(error).__name__}")
    assert verdicts(run(ROOT / "examples/python/gpt2_block.py")) == ["pass", "pass", "fail"]


@pytest.mark.parametrize("page", ["README.md", "docs/reference/python.md"])
def test_the_code_in_the_docs(page, tmp_path):
    blocks = [
        part.partition("```")[0] for part in (ROOT / page).read_text().split("```python\n")[1:]
    ]
    assert blocks
    run("-c", "\n".join(blocks), folder=tmp_path)


def test_numpy_needs_no_torch():
    code = (
        "import sys, errbound, numpy as np; x = np.ones(9); "
        "print(errbound.verify(x.sum(), np.sum, x).verdict, 'torch' in sys.modules)"
    )
    assert run("-c", code) == "pass False\n"
