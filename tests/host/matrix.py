"""matrix.py NAME PROGRAM...: runs each cell in each floating-point environment.

A cell judges its own bounds. This adds that they are the same, to the bit, in all of them.
"""

import difflib
import os
import subprocess
import sys

from tap import Tap

ROUNDINGS = ["nearest", "zero", "up", "down"]
TRAPS = ["nearest traps inexact", "up flush traps"]
ENVIRONMENTS = [*ROUNDINGS, *(f"{rounding} flush" for rounding in ROUNDINGS), *TRAPS]
SKIPPED = 77


def run(program: str, environment: str) -> subprocess.CompletedProcess:
    # The user's own OpenMP settings could deny the kernel its second thread.
    variables = {k: v for k, v in os.environ.items() if not k.startswith("OMP_")}
    variables["OMP_WAIT_POLICY"] = "passive"
    return subprocess.run([program, environment], env=variables, capture_output=True, text=True)


def main(names: list[str], programs: list[str]) -> int:
    tap = Tap()
    expected = run(programs[0], ENVIRONMENTS[0]).stdout.splitlines()
    for name, program in zip(names, programs):
        for environment in ENVIRONMENTS:
            case = f"{name}: {environment}"
            done = run(program, environment)
            if done.returncode == SKIPPED:
                tap.skip(case, "this processor has no such mode")
            elif done.returncode != 0 or not done.stdout:
                tap.report(case, f"exit code {done.returncode}\n{done.stderr}")
            else:
                tap.report(case, "\n".join(difflib.unified_diff(expected, done.stdout.splitlines())))
    return tap.finish()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1::2], sys.argv[2::2]))
