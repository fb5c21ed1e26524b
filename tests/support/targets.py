"""Prints the targets that some tests need. Arguments: the build directory, and the tests' names."""

import json
import os
import sys
from pathlib import Path


def main(build: Path, names: list[str]) -> None:
    def introspect(topic: str) -> list[dict]:
        return json.loads((build / f"meson-info/intro-{topic}.json").read_text())

    tests = {test["name"]: test for test in introspect("tests")}
    if unknown := set(names) - tests.keys():
        sys.exit(f"unknown test {min(unknown)}: choose from {', '.join(tests)}")
    needed = {target for name in names for target in tests[name]["depends"]}
    for target in introspect("targets"):
        if target["id"] in needed:
            print(os.path.relpath(target["filename"][0], build))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
