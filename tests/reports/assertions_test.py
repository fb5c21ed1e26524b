"""What doctest and GoogleTest print for errbound's assertions. The argument is their program."""

import os
import subprocess
import sys

from cases import has, run_cases

PROGRAM = os.path.abspath(sys.argv[1])


def run(case: str, gtest_filter: str = "*") -> tuple[int, str]:
    done = subprocess.run([PROGRAM, f"--test-case={case}"], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, env={**os.environ, "GTEST_FILTER": gtest_filter})
    return done.returncode, done.stdout


def check_right(code: int, output: str) -> None:
    assert code == 0, output
    assert output.count("judged") == 4, "each report is made once"
    assert "tolerance" not in output


def check_wrong(code: int, output: str) -> None:
    assert code != 0
    has(output, "assertions.cpp", "judged(13)",
        "expected pass, and the report says\nfail: 1 of 1 element outside the proven bound\n",
        "dot is off by 3 times its tolerance", "allowed   [9, 11]",
        "expected pass, and the report says\ninconclusive:", "the check has no power",
        "expected fail, and the report says\npass:", "dot is off by 4 times its tolerance")
    assert output.count("judged 13") == 1
    assert "judged 15" not in output, "the fatal assertion ends the test"


def test_doctest_is_silent_on_the_expected_verdict():
    check_right(*run("right"))


def test_doctest_prints_the_report_on_another():
    check_wrong(*run("wrong"))


def test_googletest_is_silent_on_the_expected_verdict():
    check_right(*run("GoogleTest", "Kernel.Right"))


def test_googletest_prints_the_report_on_another():
    code, output = run("GoogleTest", "Kernel.Wrong")
    check_wrong(code, output)
    has(output, "a message of the user's", "[  FAILED  ] Kernel.Wrong")


run_cases(globals())
