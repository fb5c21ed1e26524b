"""Shows that the test of the docs notices what is wrong. It takes the same arguments."""

import sys
import tempfile
from pathlib import Path

from docs_test import check
from tap import Tap

VERIFY = "$ errbound verify dot a=2 b=3 --result"
CASES = {
    "a whole program passes": ("```cpp\nint main() {\n}\n```", "ok"),
    "an unmarked fragment fails": ("```cpp\nint x = 0;\n```", "not ok"),
    "a file that nothing compiles fails": ("<!-- file: x.cpp -->\n```cpp\nint x;\n```", "not ok"),
    "a compile error fails": ("```cpp\nint main() {\n  return x;\n}\n```", "not ok"),
    "an exit code fails": ("```cpp\nint main() {\n  return 1;\n}\n```", "not ok"),
    "a declared exit code passes":
        ("<!-- exit: 1 -->\n```cpp\nint main() {\n  return 1;\n}\n```", "ok"),
    "a missing harness fails": ("<!-- harness: none.cpp -->\n```cpp\nint x;\n```", "not ok"),
    "a misspelt marker fails": ("<!-- harnes: dot.cpp -->\n```\ntext\n```", "not ok"),
    "a right transcript passes": (f"```\n{VERIFY} 6\npass...\n...\n```", "ok"),
    "a stale transcript fails": (f"```\n{VERIFY} 7\npass...\n...\n```", "not ok"),
    "a transcript without its file is skipped": (f"```\n{VERIFY} y.npy\npass\n```", "skip"),
    "a missing file of the tests fails": (f"```\n{VERIFY} tests/data/none\npass\n```", "not ok"),
    "a link to no file fails": ("[it](none.md)", "not ok"),
    "a link to no heading fails": ("# A `b`, c\n[it](#a-b)", "not ok"),
    "a link to a heading is no fault": ("# A `b`, c\n[it](#a-b-c), `x[i](y)`", None),
}


class Record(Tap):
    def __init__(self) -> None:
        self.outcomes = {}

    def report(self, name: str, fault: str = "") -> None:
        self.outcomes[Path(name).stem] = "not ok" if fault else "ok"

    def skip(self, name: str, reason: str) -> None:
        self.outcomes[Path(name).stem] = "skip"


def main() -> int:
    record, tap = Record(), Tap()
    with tempfile.TemporaryDirectory() as folder:
        for name, (text, _) in CASES.items():
            Path(folder, name + ".md").write_text(text + "\n")
        check(sorted(Path(folder).iterdir()), record)
    for name, (_, expected) in CASES.items():
        outcome = record.outcomes.get(name)
        tap.report(name, "" if outcome == expected else f"the outcome is {outcome}")
    return tap.finish()


if __name__ == "__main__":
    sys.exit(main())
