"""table_test.py PROGRAM CC CXX CLANG NVCC: `errbound table` as its users meet it.

A compiler that is missing is given as an empty argument.
"""

import csv
import io
import json
import math
import os
import re
import struct
import subprocess
import sys
import tempfile
import traceback
from fractions import Fraction
from pathlib import Path

PROGRAM, CC, CXX, CLANG, NVCC = (os.path.abspath(path) if path else "" for path in sys.argv[1:])
sys.path.append(str(Path(__file__).resolve().parent.parent / "host"))
from tap import Tap  # noqa: E402

HOSTILE = '=1+1;@x "q", <b>*/ `c` [l](u) | \\ ??/\n#error www.a.b é'


class Skip(Exception):
    pass


def run(*command: str, code: int = 0) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == code, f"{command} gave {done.returncode}: {done.stderr}"
    return done.stderr if code == 2 else done.stdout


def table(arguments: str, code: int = 0) -> str:
    return run(PROGRAM, "table", *arguments.split(), code=code)


def rows(arguments: str) -> list:
    return json.loads(table(arguments + " --json"))["rows"]


def write_hostile_profile() -> None:
    Path("p,q.json").write_text(json.dumps({"base": "cuda", "name": HOSTILE}))


def read_npy(path: str, code: str) -> list:
    data = Path(path).read_bytes()
    data = data[10 + struct.unpack("<H", data[8:10])[0]:]
    return [value for value, in struct.iter_unpack("<" + code, data)]


def single(x: float) -> float:
    return struct.unpack("f", struct.pack("f", x))[0]


def documented_draw():
    page = (Path(__file__).resolve().parents[2] / "docs/reference/tables.md").read_text()
    names = {}
    exec(next(b for b in re.findall(r"```python\n(.*?)```", page, re.S) if "def draw" in b), names)
    return names


def test_every_combination_has_a_row():
    found = rows("dot --range -1:1 --sizes 100,2^3..2^5,20..50 --format f32,bf16"
                 " --profile ieee,cuda --order any,lanes=4")
    assert [row["size"] for row in found] == [8, 16, 20, 32, 40, 50, 100] * 8
    assert len({(row["format"], row["profile"], row["order"]) for row in found}) == 8
    assert all(row["valid_for"] == "range" and row["statistical"] is None for row in found)


def test_the_documented_generator_gives_the_inputs_that_are_written():
    names = documented_draw()
    assert names["splitmix64"](1234567, 0) == 6457827717110365317  # As the reference code gives.
    table("gradient lambda=0.1 --seed 7 --range w=-3:0.1 --sizes 5 --format f32,f64"
          " --write-inputs in")
    assert read_npy("in/f64/5/w.npy", "d") == names["draw"](7, "w", 24, -3, 0.1)
    assert read_npy("in/f32/5/x.npy", "f") == [single(x) for x in names["draw"](7, "x", 40, -1, 1)]
    assert read_npy("in/f32/5/y.npy", "d") == names["draw"](7, "y", 5, 0, 2, whole=True)


def test_a_sample_row_covers_the_bound_of_each_element_and_little_more():
    for kernel, names, more in [("gemm", "ab", "--format bf16"), ("softmax", "x", "--format f32"),
                                ("layernorm", "x", "eps=1e-5 --format f16"),
                                ("attention", "qkv", "--format f32"), ("scan", "x", "--format f64")]:
        row, = rows(f"{kernel} {more} --seed 1 --range -4:4 --sizes 12 --write-inputs {kernel}")
        files = [f"{name}={kernel}/{row['format']}/12/{name}.npy" for name in names]
        proven = json.loads(run(PROGRAM, "runs", kernel, *files, *more.split(), "--json"))
        output, = proven["runs"][-1]["outputs"]
        truth, other = row["proven"]["against_truth"], row["proven"]["against_run"]
        widest = 0
        for element in zip(output["value"], output["lo"], output["hi"]):
            value, lo, hi = map(Fraction, element)
            error = max(hi - value, value - lo)
            widest = max(widest, error)
            assert error <= Fraction(truth["atol"]) + Fraction(truth["rtol"]) * abs(value), kernel
            nearest_zero = max(lo, -hi, 0)
            assert hi - lo <= Fraction(other["atol"]) + Fraction(other["rtol"]) * nearest_zero
            assert abs(value) <= row["magnitude"]
        # The value here is the true one as a double.
        most = 1.01 * (widest + row["magnitude"] / 2**53)
        assert widest <= row["proven"]["tolerance"] <= most, kernel
        assert row["valid_for"] == "sample" and row["statistical"]["tolerance"] > 0
        if kernel == "softmax":
            assert truth["atol"] < widest / 2 and truth["rtol"] > 0


def test_a_sample_row_holds_against_the_exact_value_in_f64():
    common = "dot --format f64 --profile ieee --order source --sizes 2 --range 0.1:1 --proven-only"
    for seed in range(170, 200):
        row, = rows(f"{common} --seed {seed} --write-inputs in")
        a, b = (read_npy(f"in/f64/2/{name}.npy", "d") for name in "ab")
        true = sum(Fraction(x) * Fraction(y) for x, y in zip(a, b))
        assert abs(Fraction(a[0] * b[0] + a[1] * b[1]) - true) <= row["proven"]["tolerance"], seed
        words = "runs dot a=in/f64/2/a.npy b=in/f64/2/b.npy --profile ieee --order source --json"
        output, = json.loads(run(PROGRAM, *words.split()))["runs"][-1]["outputs"]
        value, lo, hi = (Fraction(output[key][0]) for key in ("value", "lo", "hi"))
        assert max(hi - value, value - lo) + value / 2**53 <= row["proven"]["tolerance"], seed


def test_a_sample_row_bounds_a_true_value_that_its_reference_loses():
    Path("a.txt").write_text("0x1p120 0x1p60 1 -0x1p120 -0x1p60")
    assert rows("dot a=a.txt --seed 1 --range 1:1 --sizes 5")[0]["magnitude"] >= 1


def test_two_headers_of_one_name_do_not_hide_each_other():
    guards = {re.search("#ifndef (.*)", table(f"dot --range 0:{end} --as c"))[1] for end in (1, 2)}
    assert len(guards) == 2


def test_a_range_row_covers_the_samples_drawn_from_it():
    Path("w.txt").write_text("0 0.2 0\n0.2 0.2 0.2\n0 0.2 0\n")
    for kernel in "sum", "scan", "dot", "gemm", "stencil weights=w.txt":
        common = f"{kernel} --range 0.5:1 --sizes 1,3 --format f32,f16 --profile tensor-core"
        for whole, one in zip(rows(common), rows(common + " --seed 3 --proven-only"), strict=True):
            assert one["proven"]["tolerance"] <= whole["proven"]["tolerance"], kernel
            assert one["magnitude"] <= whole["magnitude"] and one["statistical"] is None


def test_every_family_has_a_range_row_at_any_size():
    for kernel in ("softmax", "layernorm eps=1e-3", "rmsnorm eps=1e-3", "attention", "conv", "fft",
                   "gemm alpha=2 --shape c=4x4"):
        sizes = "8,300" + ("" if kernel in ("fft", "conv") else ",2^30")
        order = "" if kernel == "fft" else "--order depth=40"
        found = rows(f"{kernel} --range -1:1 --sizes {sizes} --format f64 {order}")
        assert all(row["proven"]["tolerance"] < 1e-4 * row["magnitude"] for row in found), kernel
        drawn, = rows(f"{kernel} --range -1:1 --sizes 300 --format f64 {order} --seed 1")
        assert drawn["proven"]["tolerance"] <= found[1]["proven"]["tolerance"], kernel


def test_the_cells_of_a_stencil_do_not_cancel_each_other():
    Path("w.txt").write_text("1 -2 1")
    for steps in 1, 2, 5:
        row, = rows(f"stencil weights=w.txt --range -1:1 --sizes {steps}")
        assert 4**steps <= row["magnitude"] <= 1.01 * 4**steps


def heat_cell(own, neighbours, outer, rounded):
    inner = rounded(1 - outer / 4)
    weight, total = inner, rounded(inner * own)
    for neighbour in neighbours:
        weight, total = rounded(weight + outer), rounded(total + rounded(outer * neighbour))
    return min(max(rounded(total / weight), 0), 1)


def test_a_range_row_of_heat_holds_for_any_world():
    for alpha, steps in (0.3, 1), (0.3, 200), (1e-7, 200), (6, 3):
        row, = rows(f"heat alpha={alpha} dt=1 --range 0:1 --sizes {steps} --profile ieee")
        largest = 0
        for count in range(5):
            for start in range(1, 60):
                fixed = [single(1 - start * k / 300) for k in range(count)]
                got = real = single(start / 60)
                for _ in range(steps):
                    got = heat_cell(got, fixed, single(alpha), single)
                    real = heat_cell(real, fixed, single(alpha), float)
                largest = max(largest, abs(got - real))
        assert 0 < largest <= row["proven"]["tolerance"], alpha
        # A cell has 5 products, 8 sums and a quotient, and the weights are not negative.
        assert alpha > 4 or row["proven"]["tolerance"] < 20 * 2**-24 * steps
        # On the way of its first term lie a product, 4 sums, and a product with the reciprocal of
        # 4 more.
        assert alpha != 0.3 or row["proven"]["tolerance"] > 11 * 2**-24 * steps


def test_the_witness_of_a_range_is_written_and_errs_as_the_row_says():
    row, = rows("sum --range 0:1 --sizes 50 --order source --write-inputs hard")
    values = read_npy("hard/f32/portable/source/50/x.npy", "f")
    total = 0.0
    for value in values:
        total = single(total + value)
    assert abs(total - math.fsum(values)) == row["reached"] > row["proven"]["tolerance"] / 2


def test_a_kernel_without_open_inputs_needs_no_seed():
    found = rows("stream iterations=2 --sizes 2^25 --order grid=64x1024")
    assert [(row["output"], row["valid_for"]) for row in found] == [
        (name, "sample") for name in ("a", "b", "c", "dot")]


def test_figures_round_up_in_every_form():
    # The magnitude of one term is the end of the range.
    for end, text in [("1", "1.00e+00"), ("1.0000000000000002", "1.01e+00"), ("0.1", "1.01e-01"),
                      ("0.3", "3.00e-01"), ("999.01", "1.00e+03"), ("1e-310", "1.00e-310")]:
        common = f"sum --format f64 --sizes 1 --range 0:{end}"
        assert Fraction(text) >= Fraction(float(end))
        assert rows(common)[0]["magnitude"] == float(text)
        assert next(csv.DictReader(io.StringIO(table(common + " --as csv"))))["magnitude"] == text
        assert f"| {text} " in table(common)


def test_a_row_without_a_proof_says_so():
    row, = rows("sum --range 0:1 --sizes 2^20 --format f16")
    assert row["proven"]["tolerance"] is None and row["proven"]["against_run"]["atol"] is None
    assert "overflow" in row["notes"][0]
    assert rows("sum --range 6e4:65e3 --sizes 9 --format f16 --seed 1")[0]["proven"]["tolerance"] is None


def test_text_from_users_stays_text():
    write_hostile_profile()
    Path("<i>|.txt").write_text("0.5")
    common = "stencil weights=<i>|.txt --range 0:1 --sizes 2 --profile p,q.json"
    assert rows(common)[0]["profile"] == HOSTILE.replace("\n", "?")
    row, = csv.DictReader(io.StringIO(table(common + " --as csv")))
    assert row["profile"].startswith("'=1+1;'@x \"q\", <b>") and row["order"] == "any"
    page = re.sub(r"\\.", "", table(common))
    assert not re.search(r"[<>*`\[@#]|www\.", page), page
    assert len({line.count("|") for line in page.splitlines() if "|" in line}) == 1


def write_headers() -> None:
    write_hostile_profile()
    Path("same.json").write_text(json.dumps({"base": "cuda-fast", "name": "ieee"}))
    table("dot --range -1:1 --sizes 100,2^53 --profile ieee,same.json -o 1st.h --name dots")
    table("sum --range 0:1e300 --sizes 100 --format f64 --profile p,q.json -o wide.h")
    table("stream iterations=1 --sizes 8 -o stream.h")
    Path("use.h").write_text("""
        #include "1st.h"
        #include "1st.h"
        #include "wide.h"
        #include "stream.h"
        #define FIGURES(n) dots_f32_ieee_any(n).atol + stream_dot_f32_portable_any(n).typical
        """)


def check_header_values(compiler: str, language: str, standard: str) -> None:
    if not compiler:
        raise Skip("there is no such compiler")
    write_headers()
    Path("main.c").write_text("""
        #include "use.h"
        #include <stdio.h>
        int main(void) {
          const dots_row row = dots_f32_ieee_any(100);
          printf("%.17g %.17g %.17g %d %d %g %g %d\\n", row.tolerance, row.atol, row.run_atol,
                 row.valid_for_range, dots_f32_ieee_any(101).found, dots_f32_ieee_any(101).atol,
                 dots_f32_ieee_any_2(9007199254740992).atol,
                 stream_dot_f32_portable_any(8).valid_for_range);
          return 0;
        }
        """)
    run(compiler, "-x", language, standard, "-Wall", "-Wextra", "-Wpedantic", "-Wconversion",
        "-Werror", "main.c", "-o", "main")
    *figures, rest = run("./main").split(maxsplit=3)
    proven = rows("dot --range -1:1 --sizes 100 --profile ieee")[0]["proven"]
    expected = proven["tolerance"], proven["against_truth"]["atol"], proven["against_run"]["atol"]
    assert list(map(float, figures)) == list(map(single, expected))
    assert rest.split() == ["1", "0", "-1", "-1", "0"]


def test_the_header_serves_c():
    check_header_values(CC, "c", "-std=c99")


def test_the_header_serves_cpp():
    check_header_values(CXX, "c++", "-std=c++11")


def test_the_header_serves_opencl_c():
    if not CLANG:
        raise Skip("clang is not installed")
    write_headers()
    Path("k.cl").write_text(
        '#include "use.h"\n__kernel void k(__global float* y, ulong n) { *y = FIGURES(n); }\n')
    compile_cl = [CLANG, "-x", "cl", "-Wall", "-Werror", "-fsyntax-only", "-target", "spir64"]
    for version in "CL1.2", "CL3.0":
        run(*compile_cl, f"-cl-std={version}", "k.cl")
    Path("single.cl").write_text('#include "1st.h"\n')
    run(*compile_cl, "-cl-std=CL1.2", "-Xclang", "-cl-ext=-cl_khr_fp64", "single.cl")


def test_the_header_serves_cuda():
    if not NVCC:
        raise Skip("nvcc is not installed")
    write_headers()
    Path("k.cu").write_text('#include "use.h"\nfloat on_host(int n) { return FIGURES(n); }\n'
                            "__global__ void k(float* y, int n) { *y = FIGURES(n); }\n")
    run(NVCC, "-Werror", "all-warnings", "-c", "k.cu")


def test_bad_usage_is_one_line():
    Path("even.txt").write_text("0.5 0.5")
    for arguments, cause in [
        ("dot", "give --range LO:HI"),
        ("gradient lambda=0 --range 0:1", "y holds integers: give y=VALUE"),
        ("gemm --operand mxfp8 --range 0:1", "on inputs that are given"),
        ("softmax --partials f16 --range 0:1", "--partials is for gemm"),
        ("dot --range 0:1 --shape a=4 --shape b=4", "nothing depends on the size"),
        ("stencil weights=1 --range 0:1 --sizes 2^23", "at most 2^22 steps"),
        ("stencil weights=1 steps=n steps=3 --range 0:1", "steps is given twice"),
        ("dot --range a=0:1", "give --range b=LO:HI too"),
        ("dot --range z=0:1", "unknown dot parameter 'z'"),
        ("dot --range 0:1 --range c=0:1", "c has a value, or no shape"),
        ("dot --range 0:1 --range 0:2", "given twice"),
        ("dot --range 1:0", "the smaller first"),
        ("dot --range 0:inf", "two finite numbers"),
        ("dot --range 0:1e6 --format f16", "too large for f16"),
        ("dot --range 0:1 --sizes 0", "not a size"),
        ("dot --range 0:1 --sizes 2^54", "not a size"),
        ("dot --range 0:1 --sizes 9..3", "ends before it starts"),
        ("dot --range 0:1 --order depth=3", "a depth of at least 4"),
        ("scan --range 0:1 --order lanes=4", "declare the scan's depth"),
        ("dot --seed -1", "give a whole number"),
        ("dot --seed 1 --sizes 2^27", "more than 2^26 elements"),
        ("dot --seed 1 --shape a=3 --shape b=3", "nothing depends on the size"),
        ("dot --seed 1 --shape a=0xn", "extents above 0"),
        ("dot --seed 1 --shape 3", "name the input"),
        ("gradient lambda=0 --seed 1 --range y=0:0.5", "whole numbers"),
        ("stream iterations=1 --seed 1", "nothing for --range or --seed"),
        ("dot --seed 1 -o t.txt", "end the name in"),
        ("dot --seed 1 -o no/t.md", "no directory"),
        ("dot --seed 1 --as xml", "unknown form"),
        ("dot --seed 1 --as csv --json", "give --as or --json"),
        ("stencil weights=even.txt --range 0:1", "must be odd"),
        ("dot --seed 1 --name x", "for a C header"),
    ]:
        message = table(arguments, code=2)
        assert cause in message and message.count("\n") == 1, (arguments, message)


def main() -> int:
    tap = Tap()
    for name, case in [item for item in globals().items() if item[0].startswith("test_")]:
        title = "table: " + name.removeprefix("test_").replace("_", " ")
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                case()
                tap.report(title)
            except Skip as reason:
                tap.skip(title, str(reason))
            except Exception:
                tap.report(title, traceback.format_exc())
            os.chdir("/")
    return tap.finish()


sys.exit(main())
