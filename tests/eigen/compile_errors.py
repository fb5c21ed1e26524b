"""compile_errors.py COMMAND...: checks that what has no bound in Eigen does not compile.

The command checks the syntax of mistakes.cpp.
"""

import subprocess
import sys

from tap import Tap

FIXES = {
    "a missing header": "include <errbound/number/eigen.hpp>",
    "a returned expression": "add .eval()",
    "prod()": "Multiply in a loop",
    "logistic()": "Write 1 / (1 + (-x).exp())",
    "a fixed 4 by 4 inverse": "Write the kernel's formula out",
}

tap = Tap()
output = subprocess.run(sys.argv[1:], capture_output=True, text=True).stderr
errors = [line for line in output.splitlines() if ": error: " in line]
for mistake, fix in FIXES.items():
    named = any(fix in error for error in errors)
    tap.report(f"{mistake} names its fix", "" if named else f"no error says '{fix}'\n{output}")
sys.exit(tap.finish())
