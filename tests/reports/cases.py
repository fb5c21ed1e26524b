"""Runs a script's functions named test_*, each in an empty folder, and speaks TAP."""

import os
import tempfile
import traceback


def run_cases(names: dict) -> None:
    cases = [case for name, case in names.items() if name.startswith("test_")]
    for number, case in enumerate(cases, 1):
        title = case.__name__.removeprefix("test_").replace("_", " ")
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                case()
                print(f"ok {number} {title}")
            except Exception:
                traceback.print_exc()
                print(f"not ok {number} {title}")
            os.chdir("/")
    print(f"1..{len(cases)}")


def has(text: str, *parts: str) -> None:
    for part in parts:
        assert part in text, f"{part!r} is not in {text[:4000]!r}"
