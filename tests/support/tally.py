"""Counts the cases in meson's test log, names the skipped and failed ones, and sets the exit code."""

import json
import sys
from pathlib import Path


def main(log: Path) -> int:
    passed = failed = skipped = 0
    for entry in log.read_text().splitlines():
        program = json.loads(entry)
        failed_before = failed
        for line in program.get("stdout", "").splitlines():
            if line.startswith("not ok"):
                failed += 1
                print(f"failed: {program['name']}: {line.split(' ', 3)[-1]}")
            elif line.startswith("ok") and "# SKIP" in line:
                skipped += 1
                print(f"skipped: {program['name']}: {line.split(' ', 2)[-1]}")
            elif line.startswith("ok"):
                passed += 1
        if program["result"] not in ("OK", "SKIP") and failed == failed_before:
            failed += 1
            print(f"failed: {program['name']}: ended with {program['result']}")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed > 0 or passed == 0 else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
