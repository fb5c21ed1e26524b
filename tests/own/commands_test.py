"""Runs each subcommand on the kernels of kernels.cpp. Arguments: that program, and errbound."""

import json
import os
import struct
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from tap import Tap

OWN, ERRBOUND = (os.path.abspath(path) for path in sys.argv[1:3])

FILES = {
    "a": "0.1 0.2 0.3\n0.4 0.5 0.6\n",
    "b": "1 2\n3 4\n5 6\n",
    "row": "0.1 0.2 0.3\n",
    "flat": "1 2 3 4 5 6\n",
    "right": "2.200000 2.800000\n4.900000 6.400000\n",
    "wrong": "2.200000 2.800000\n4.910000 6.400000\n",
    "x": "1.7 2.9 3.1\n",
    "places": "2 0\n",
    "far": "3 0\n",
    "y": "2.259900 1.239300\n",
    "late": "2.033910 1.115370\n",
}
DECAY = "decay x=x places=places rate=0.9 steps=3"


def run(words: str, program: str = OWN, mistake: str = "") -> subprocess.CompletedProcess:
    return subprocess.run([program, *words.split()], capture_output=True, text=True,
                          env=os.environ | {"MISTAKE": mistake})


def answer(words: str, code: int = 0, program: str = OWN) -> dict:
    done = run(words + " --json", program)
    assert (done.returncode, done.stderr) == (code, ""), done
    return json.loads(done.stdout)


def refused(words: str, cause: str, mistake: str = "") -> None:
    done = run(words, mistake=mistake)
    assert done.returncode == 2 and not done.stdout and done.stderr.count("\n") == 1, done
    assert done.stderr.startswith("own-kernels: ") and cause in done.stderr, done


def floats_of(path: str) -> list[float]:
    data = Path(path).read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    return [value for value, in struct.iter_unpack("<f", data[start:])]


def test_a_kernel_takes_tensors():
    for result, code in ("right", 0), ("wrong", 1):
        done = run(f"verify gemm a=a b=b --result {result} --json", mistake="tensors")
        assert done.returncode == code, done
        assert json.loads(done.stdout)["max_tolerance"] == answer(
            f"verify gemm a=a b=b --result {result}", code, ERRBOUND)["max_tolerance"]


def test_verify_passes_a_right_result_and_places_a_wrong_one():
    assert answer("verify gemm a=a b=b --result right")["count"] == 4
    assert answer("verify gemm a=a b=b --result wrong", 1)["worst"]["index"] == 2
    assert "result[1, 0]" in run("verify gemm a=a b=b --result wrong").stdout.replace("][", ", ")


def test_the_options_of_the_arithmetic_apply():
    def tolerance(options: str) -> float:
        saved = answer(f"bound gemm a=a b=b -o table {options}")
        return saved["outputs"][0]["max_tolerance"]

    assert tolerance("--format f64") < 1e-14 < tolerance("") < 1e-5 < tolerance("--format bf16")
    assert tolerance("--order depth=2") < tolerance("--rounding zero")
    assert 0.99 < tolerance("--engine precise") / tolerance("") < 1.01


def test_table_draws_its_inputs():
    assert answer("table gemm --seed 1 --sizes 3,9")["rows"][1]["proven"]["tolerance"] < 1e-5
    rows = answer("table decay places=places rate=0.9 steps=n --shape x=3 --seed 1 --sizes 2")["rows"]
    assert [row["output"] for row in rows] == ["y", "total"]


def test_outputs_have_names_and_steps_are_tried_one_off():
    assert answer(f"verify {DECAY} --result y=y --result total=3.499200")["count"] == 3
    assert answer(f"verify {DECAY} --result 3.499200")["count"] == 1
    assert any("step" in cause for cause in answer(f"verify {DECAY} --result y=late", 1)["causes"])


def test_runs_and_audit():
    runs = answer("runs gemm a=a b=b")["runs"]
    assert {"float", "mpfr", "interval", "proven"} <= {each["name"] for each in runs}
    assert all(each["outputs"][0]["shape"] == [2, 2] for each in runs)
    assert answer("runs flat a=a b=b")["runs"][0]["outputs"][0]["shape"] == [4]
    assert any(bug["let_through"] for bug in answer("audit gemm a=a b=b --rtol 1 --atol 1")["bugs"])


def test_errbound_itself_checks_a_saved_table():
    answer("bound gemm a=a b=b -o table")
    for program in OWN, ERRBOUND:
        answer("check table right --input a=a", 0, program)
        answer("check table wrong", 1, program)


def test_a_table_sweeps_the_counts_that_have_no_value():
    table = answer("table gemm m=2 n=3 --sizes 10,100 --seed 1")
    assert "a (2" in table["inputs"] and "3) from" in table["inputs"], table["inputs"]
    short, long = (row["proven"]["tolerance"] for row in table["rows"])
    assert 10 * short < long
    assert answer("table decay x=x places=places rate=0.9 steps=n --sizes 1,9")["rows"]


def test_a_table_holds_for_a_range():
    drawn, = answer("table gemm m=2 n=3 --sizes 10 --range 0.9:1 --seed 1")["rows"]
    whole, = answer("table gemm m=2 n=3 --sizes 10 --range 0.9:1")["rows"]
    assert whole["valid_for"] == "range" and whole["magnitude"] == 10
    assert 1 < whole["proven"]["tolerance"] / drawn["proven"]["tolerance"] < 1.2
    rows = answer("table decay places=places rate=0.9 steps=n --shape x=3 --range 0:1 --sizes 2")["rows"]
    assert [(row["output"], row["proven"]["tolerance"] < 1e-6) for row in rows] == [("y", True), ("total", True)]


def test_a_probe_has_no_tolerance():
    files = answer("probe gemm m=2 k=50 n=1 -o probe")["files"]
    assert [(file["name"], file["shape"]) for file in files] == [("a", [2, 50]), ("b", [50, 1])]
    a, b = floats_of("probe/a.npy"), floats_of("probe/b.npy")
    rows = (sum(x * y for x, y in zip(a[first:], b)) for first in (0, 50))
    Path("exact").write_text("".join(f"{row:.0f}\n" for row in rows))
    advice = run("probe gemm m=2 k=50 n=1 -o probe").stdout.splitlines()[1].split()
    assert advice[0] == "own-kernels", advice
    assert answer(" ".join(advice[1:]).replace("RESULT", "exact"))["max_tolerance"] == 0


def test_a_probe_keeps_what_is_given():
    files = answer("probe decay n=3 places=places rate=0.5 steps=2 -o probe")["files"]
    assert [file["name"] for file in files] == ["x"]
    assert [file["name"] for file in answer("probe gemm b=b m=4 -o probe")["files"]] == ["a"]
    refused("probe decay n=3 places=places rate=0.9 steps=9 -o probe", "no exact probe")
    refused("probe gemm a=a b=b -o probe", "leave out the arrays")
    refused("probe gemm m=2 n=2 -o probe", "give k=VALUE: the terms of each sum")
    refused("probe gemm m=4294967296 k=4294967296 n=1 -o probe", "more than 2^30")


def test_list_has_only_these_kernels():
    kernels = answer("list")["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["gemm", "flat", "pairs", "decay"]
    assert [each["name"] for each in kernels[0]["parameters"]] == ["a", "b", "k", "m", "n"]
    assert kernels[3]["outputs"] == ["y", "total"]
    assert "certify" not in run("--help").stdout
    refused("runs dot a=1 b=1", "choose from gemm, flat, pairs, decay")


def test_a_flat_file_takes_its_shape_from_the_counts():
    answer("verify gemm a=a b=flat --result right")
    answer("verify gemm a=flat b=flat k=3 --result wrong", 1)
    assert answer("runs gemm a=row b=b")["runs"][0]["outputs"][0]["shape"] == [1, 2]
    refused("runs gemm a=flat b=flat", "give those counts")
    refused("runs gemm a=flat b=flat k=4", "must have m by k elements; k is 4")


def test_unfit_inputs_are_refused():
    refused("runs gemm a=a b=a", "b (a) has 2 by 3 elements, but it must have k by n elements; "
            "k is 3, from a")
    refused("runs gemm a=a b=b m=5", "m is 5")
    refused("runs gemm a=a b=b m=0", "at least 1")
    refused("runs pairs a=a b=b", "must have m by 2 elements")
    refused("runs gemm a=row", "give b=VALUE: k by n elements")
    refused("runs decay x=a places=places rate=1 steps=1", "must have n elements")
    refused("runs decay x=x places=x rate=1 steps=1", "x")
    refused("runs decay x=x places=far rate=1 steps=1", "a place is outside x")
    refused("verify gemm a=a b=b --result row", "--result row")


def test_bad_declarations_are_refused():
    for mistake, cause in {
        "no kernels": "at least one Command",
        "kernel twice": "two kernels are named gemm",
        "parameter twice": "two parameters are named k",
        "output twice": "two outputs are named total",
        "bad name": "is no name",
        "bad extent": "the extents of a must be at least 1",
        "returns nothing": "returns nothing",
    }.items():
        refused("list", cause, mistake)
    refused("runs gemm a=a b=b", "declared to return 2 by 3 elements", "returns otherwise")


def main() -> int:
    tap = Tap()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in FILES.items():
            Path(name).write_text(text)
        for name, case in list(globals().items()):
            if name.startswith("test_"):
                fault = ""
                try:
                    case()
                except Exception:
                    fault = traceback.format_exc()
                tap.report(name.removeprefix("test_").replace("_", " "), fault)
    return tap.finish()


if __name__ == "__main__":
    sys.exit(main())
