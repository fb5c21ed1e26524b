"""Tables of a function in a source file."""

import json

import numpy as np
import pytest

U = 2.0**-24


def rows(work, words):
    done = work.run("table --json " + words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["rows"]


def test_scalars_take_their_ranges_and_a_branch_is_joined(work):
    work.write(
        "f.c",
        """
        #include <math.h>
        float f(float x, float y) { if (x > 1) return sqrtf(x - 1) * y; else return 0; }
        """,
    )
    (row,) = rows(work, "f.c:f --range x=-5:5 --range y=1:2 --profile ieee --write-inputs hard")
    x, y = (np.load(f"hard/f32/ieee/any/1/{name}.npy")[0] for name in "xy")
    seen = abs(float(np.sqrt(x - np.float32(1)) * y) - np.sqrt(float(x) - 1) * float(y))
    assert seen == pytest.approx(row["reached"])
    assert row["proven"]["tolerance"] / 3 < seen <= row["proven"]["tolerance"]


def test_the_size_reaches_arrays_counts_and_the_launch(work):
    work.write(
        "k.cu",
        """
        __global__ void sums(const float* x, float* y, int n) {
          __shared__ float s[8];
          int i = blockIdx.x * 8 + threadIdx.x;
          s[threadIdx.x] = i < n ? x[i] : 0;
          for (int half = 4; half > 0; half /= 2) {
            __syncthreads();
            if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
          }
          if (threadIdx.x == 0) y[blockIdx.x] = s[0];
        }
        """,
    )
    words = "k.cu:sums --launch n/8x8 y=out:n/8 n=n --range 0:1 --sizes 2,20"
    few, many = rows(work, words)
    assert (few["magnitude"], many["magnitude"]) == (2, 8)
    assert many["proven"]["tolerance"] == pytest.approx(12 * U, rel=0.01)
    drawn = rows(work, words + " --seed 1")[1]
    assert drawn["valid_for"] == "sample"
    assert drawn["proven"]["tolerance"] <= many["proven"]["tolerance"]


def test_a_written_out_kahan_loop_keeps_its_gain(work):
    work.write(
        "k.c",
        """
        float k(const float* x, int n) {
          float s = 0, c = 0;
          for (int i = 0; i < n; ++i) { float y = x[i] - c, t = s + y; c = (t - s) - y; s = t; }
          return s;
        }
        """,
    )
    (row,) = rows(work, "k.c:k n=n --range 0:1 --sizes 300 --order source")
    assert row["proven"]["tolerance"] < 3 * 300**2 * U


def test_each_integer_of_a_cast_is_a_path(work):
    work.write(
        "c.c",
        """
        #include <math.h>
        float times(float x) { return x * (int)x; }
        float table(float x) { const float t[4] = {1, 2, 3, 400}; return t[(int)x]; }
        float power(float x) { int e; frexpf(x, &e); return e; }
        """,
    )
    (row,) = rows(work, "c.c:times --range 0:9 --profile ieee")
    assert row["magnitude"] == 81 and row["proven"]["tolerance"] == pytest.approx(32 * U, rel=0.01)
    assert rows(work, "c.c:table --range 0:3.5")[0]["magnitude"] == 400
    work.refuses("table c.c:table --range 0:4.01", "c.c:", "byte 16 of t, out of bounds")
    work.refuses("table c.c:times --range 0:3e9 --max-steps 1e6", "cast to an integer")
    assert rows(work, "c.c:power --range 4:7")[0]["magnitude"] == 3
    for ends in ["1:1000", "0:0.7"]:
        assert rows(work, f"c.c:power --range {ends}")[0]["proven"]["tolerance"] is None


def test_bad_usage(work):
    work.write("g.c", "float g(const float* x, const int* at, float a) { return a * x[at[0]]; }")
    work.refuses("table g.c:g at=0,0", "give --range LO:HI")
    work.refuses("table g.c:g at=0,0 --range x=0:1", "give --range a=LO:HI too")
    work.refuses("table g.c:g at=random:2 --range 0:1 --range at=0:1", "at holds integers")
