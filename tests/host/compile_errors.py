"""compile_errors.py NAME COMMAND...: checks that each mistake's error names its fix.

The command checks the syntax of mistakes.cpp.
"""

import subprocess
import sys

from tap import Tap

FIXES = {
    "RAW_POINTER": "errbound::in(p, n)",
    "UNKNOWN_STRUCT": "Specialise errbound::Scalars",
    "PLAIN_RETURN": "make the kernel a template",
    "CAST_TO_FLOAT": "errbound::Rebind",
    "NOT_A_TEMPLATE": "Make it a generic lambda",
    "NO_RULE": "no rule for nextafterf",
    "NO_BUFFER": "use out(p, n)",
}


def main(name: str, command: list[str]) -> int:
    tap = Tap()
    control = subprocess.run(command, capture_output=True, text=True)
    tap.report(f"{name}: right code compiles", control.stderr if control.returncode != 0 else "")

    wrong = subprocess.run([*command, *(f"-D{m}" for m in FIXES)], capture_output=True, text=True)
    errors = [line for line in wrong.stderr.splitlines() if ": error: " in line]
    for mistake, fix in FIXES.items():
        named = any(fix in error for error in errors)
        tap.report(f"{name}: {mistake} names its fix", "" if named else f"no error says '{fix}'")
    others = [error for error in errors if not any(fix in error for fix in FIXES.values())]
    tap.report(f"{name}: no other error hides the fixes", "\n".join(others))
    return tap.finish()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
