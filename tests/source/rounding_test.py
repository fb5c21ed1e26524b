"""Bounds against real results: PoCL's, numpy's in other orders, and exact ones."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest

ADD_BY_SWAP = """
void add(volatile global float* total, float term) {
  union { uint bits; float value; } seen, next;
  do {
    seen.value = *total;
    next.value = STEP;
  } while (atomic_cmpxchg((volatile global uint*)total, seen.bits, next.bits) != seen.bits);
}
kernel void k(global const float* x, global float* y) { add(y, x[get_global_id(0)]); }
"""


def in_turn(terms):
    return np.cumsum(terms, dtype=np.float32)[-1]


def test_a_float_atomic_by_swap_is_a_sum_in_any_order(work):
    work.write("k.cl", ADD_BY_SWAP)
    x = np.full(1024, 2.0**-24 * 0.99, np.float32)
    x[-1] = 1
    work.save(x=x, first=in_turn(x), last=in_turn(x[::-1]), lost=np.float32(1.001))
    words = "k.cl:k x=x.npy y=out:1 --launch 16x64 -DSTEP=seen.value+term"
    work.passes(words + " --device")
    for order in ["first", "last"]:
        assert work.verify(f"{words} --result {order}.npy --proven-only")["verdict"] == "pass"
    assert work.verify(words + " --result lost.npy")["verdict"] == "fail"
    work.refuses(words.replace("+term", "*term") + " --device", "k.cl:6", "not modelled")
    work.refuses(words + " --sample 2", "independent")


def test_the_written_order_is_much_tighter_than_any(work, uniform):
    x = uniform(4096, lo=0)
    work.save(x=x)
    work.write(
        "k.cu",
        """
        __global__ void k(const float* x, float* y) {
          __shared__ float of_warp[32];
          float s = x[threadIdx.x * 4] + x[threadIdx.x * 4 + 1] + x[threadIdx.x * 4 + 2];
          s += x[threadIdx.x * 4 + 3];
          for (int by = 16; by > 0; by /= 2) s += __shfl_xor_sync(~0u, s, by);
          of_warp[threadIdx.x / 32] = s;
          __syncthreads();
          s = of_warp[threadIdx.x % 32];
          for (int by = 16; by > 0; by /= 2) s += __shfl_down_sync(~0u, s, by);
          if (threadIdx.x == 0) *y = s;
        }""",
    )
    s = np.cumsum(x.reshape(32, 32, 4), -1, dtype=np.float32)[..., -1]
    for by in 2 * [16, 8, 4, 2, 1]:
        s = (s[..., :by] + s[..., by:]).squeeze()
    words = "k.cu:k x=x.npy y=out:1 --launch 1x1024"
    own, unordered = work.bound(words), work.bound(words + " --order any")
    assert own["y.lo"] <= s <= own["y.hi"]
    assert 300 * (own["y.hi"] - own["y.lo"]) < unordered["y.hi"] - unordered["y.lo"]


def test_a_lock_leaves_the_order_open(work):
    work.write(
        "k.cu",
        """
        __device__ int lock, next;
        __global__ void add(const float* x, float* y) {
          while (atomicCAS(&lock, 0, 1) != 0) {}
          *y += x[blockIdx.x];
          atomicExch(&lock, 0);
        }
        __global__ void pack(float* x, float* y) { y[atomicAdd(&next, 1)] = x[blockIdx.x]; }""",
    )
    work.save(x=np.float32([3e-8] * 63 + [1]))
    work.passes("k.cu:add x=x.npy y=out:1 --launch 64x1 --result 1.00000000 --proven-only")
    work.refuses("bound k.cu:pack x=x.npy y=out:64 --launch 64x1 -o t", "k.cu:7", "on the order")


def test_a_reference_in_double_is_bounded_in_the_inputs_format(work, uniform):
    work.write("r.c", "double f(const double* x) { return (x[0] + x[1] + x[2]) * 0.1; }")
    x = uniform(3)
    work.save(x=x, wide=x.astype(np.float64), got=(x[2] + x[0] + x[1]) * np.float32(0.1))
    work.save(got64=np.load("got.npy").astype(np.float64))
    work.passes("r.c:f x=x.npy --result got.npy")
    assert work.verify("r.c:f x=wide.npy --result got64.npy")["verdict"] == "fail"


KAHAN = "y = x[i] / 3 - c; t = s + y; c = (t - s) - y; s = t;"
NEUMAIER = "y = x[i] / 3; t = s + y; c += s >= y ? (s - t) + y : (y - t) + s; s = t;"


@pytest.mark.parametrize("step, last", [(KAHAN, "s"), (NEUMAIER, "s + c")])
def test_a_compensated_reference_has_a_bound_like_a_plain_sum(work, uniform, step, last):
    loop = "float {}(const float* x) {{ volatile float s = 0, c = 0, y, t;\n"
    loop += "for (int i = 0; i < 2000; ++i) {{ {} }} return {}; }}\n"
    work.write("r.c", loop.format("f", step, last) + loop.format("plain", "s += x[i] / 3;", "s"))
    x = uniform(2000, lo=0)
    work.save(x=x, got=in_turn(x / np.float32(3)))
    work.passes("r.c:f x=x.npy --result got.npy --reference r.c:plain")
    own, plain = work.bound("r.c:f x=x.npy"), work.bound("r.c:plain x=x.npy")
    assert own["result.hi"] - own["result.lo"] < 8 * (plain["result.hi"] - plain["result.lo"])


def test_the_correction_of_a_sum_is_bounded_tightly(work, uniform):
    work.write(
        "r.c",
        """
        void f(const float* p, const float* q, const float* r, float* y) {
          for (int i = 0; i < 4000; ++i) {
            const float a = p[i] * q[i], b = r[i] * q[i], t = a + b;
            y[i] = (t - a) - b;
          }
        }""",
    )
    p, q, r = uniform(3, 4000) * np.float32([[1], [1], [0.05]])
    work.save(p=p, q=q, r=r)
    table = work.bound("r.c:f p=p.npy q=q.npy r=r.npy y=out:4000 --profile ieee")
    exact = [p.astype(np.float64) * q, r.astype(np.float64) * q]
    forms = [[own, np.float32(own).astype(np.float64)] for own in exact]
    used = 0
    for a, b, second_a, second_b in itertools.product(*forms, *forms):
        got = np.float32(np.float32(np.float32(a + b) - second_a) - second_b)
        assert np.all((table["y.lo"] <= got) & (got <= table["y.hi"]))
        used = max(used, np.max(np.abs(got) / table["y.hi"]))
    assert used > 0.6


def test_near_ties_cost_no_proof(work):
    work.write(
        "r.c",
        """
        static void order(float* a, float* b) { if (*b < *a) { float t = *a; *a = *b; *b = t; } }
        void f(const float* x, float* y, int* counts) {
          const float table[4] = {10, 20, 30, 40};
          for (int i = 0; i < 200; ++i) {
            float v[2] = {x[i] / 3 * 3, x[i] / 7 * 7}, most = v[0];
            if (v[1] > most) most = v[1];
            counts[i] = (v[0] > x[i]) + (v[1] >= x[i] && v[0] < x[i] + 1);
            order(v, v + 1);
            y[4 * i] = most;
            y[4 * i + 1] = v[0];
            y[4 * i + 2] = table[(int)(2 * v[0] / x[i])];
            y[4 * i + 3] = fmaxf(v[0], v[1]);
          }
        }""".replace("static void", "float fmaxf(float, float); static void"),
    )
    table = work.bound("r.c:f x=random:200 --range 1:2 y=out:800 counts=out:200")
    assert "different branches" not in table["notes"]
    lo, hi = table["y.lo"].reshape(-1, 4), table["y.hi"].reshape(-1, 4)
    assert np.all(hi[:, :2] - lo[:, :2] < 2e-6)
    assert np.allclose(hi[:, 0] - lo[:, 0], hi[:, 3] - lo[:, 3], rtol=0.01, atol=0)
    assert np.all((lo[:, 2] == 20) & (hi[:, 2] == 30))
    assert np.all((table["counts.lo"] == 0) & (table["counts.hi"] == 2))


@pytest.mark.parametrize(
    "file, plain, fast, least",
    [("k.cu", "expf", "__expf", 5), ("k.cl", "exp", "half_exp", 2000)],
)
def test_fast_functions_have_their_own_limits(work, file, plain, fast, least):
    head = "__global__ void k(float* y)" if file == "k.cu" else "kernel void k(global float* y)"
    work.write(file, f"{head} {{ y[1] = {plain}(y[0]); y[0] = {fast}(y[0]); }}")
    table = work.bound(f"{file}:k y=20.3,0 --launch 1x1")
    widths = table["y.hi"] - table["y.lo"]
    assert least < widths[0] / widths[1] < 3 * least


def test_native_functions_have_no_bound_unless_one_is_declared(work):
    work.write("k.cl", "kernel void k(global float* y) { y[0] = native_exp(y[0]); }")
    words = "k.cl:k y=random:1 --launch 1x1 --device"
    report = work.passes(words)
    assert report["unbounded"] == 1 and "native_" in report["notes"][0]
    assert work.passes(words + " --profile opencl-fast")["basis"] == "proof"


FORMULAS = [
    "v.wzyx * (float4)(w.xy, 1, 2) + v.s0",
    "dot(v, w) + cross(v, w) + length(v) * normalize(w) - distance(v.xyz, w.xyz)",
    "mix(v, w, 0.25f) + smoothstep(-0.5f, 0.5f, v) + step(0, w) + sign(v) + clamp(w, -0.5f, 0.5f)",
    "select(v, w, isless(v, w)) + (v > 0 ? v : w) + bitselect(v, -v, (float4)-0.0f) + any(v > w)",
    "convert_float4(convert_uchar4_sat_rte(v * 400)) + convert_float4(convert_int4_rtn(w * 9))",
    "as_float4(as_int4(v * w) & 0x7fffffff) + as_float4(as_uint4(v * w) ^ 0x80000000)",
    "shuffle(v, (uint4)(3, 3, 0, 1)) + pown(w, 3) + ldexp(v, 2) + fract(9 * v, &w) + w",
    "degrees(atan2pi(v, w)) + mad(v, w, v) + fdim(v, w) + hypot(v, w) + sincos(v, &w) + w",
    "convert_float4(rotate(as_uint4(v), (uint4)9) % 77 + clz(as_uint4(w)) + abs(as_int4(v) >> 27))",
    "convert_float4(mul_hi(as_int4(v), as_int4(w)) / 65536 + hadd(as_int4(v), as_int4(w)) % 5)",
    "({ ushort4 h; vstore_half4(v * w, 0, (half*)&h); vload_half4(0, (half*)&h); })",
]


def test_opencl_functions_agree_with_a_device(work):
    lines = "".join(
        f"  w = x[i + 64]; y[{k} * 64 + i] = {formula};\n" for k, formula in enumerate(FORMULAS)
    )
    head = "kernel void k(global const float4* x, global float4* y) {\n"
    work.write("k.cl", f"{head}const int i = get_global_id(0); float4 v = x[i], w;\n{lines}}}")
    report = work.passes(f"k.cl:k x=random:512 y=out:{len(FORMULAS)}x256 --launch 1x64 --device")
    assert report["max_tolerance"] < 0.01


def test_half_types_round_where_they_are_written(work, uniform):
    work.write(
        "k.cu",
        """
        #include <cuda_fp16.h>
        __global__ void k(const half2* x, half2* y) {
          const half2 other = __shfl_xor_sync(~0u, x[threadIdx.x] * x[threadIdx.x], 1);
          const int bits = *reinterpret_cast<const int*>(&other);
          y[threadIdx.x] = __hadd2(*reinterpret_cast<const half2*>(&bits), __float2half2_rn(0.1f));
        }""",
    )
    x = uniform(16, 2, 2).astype(np.float16)
    got = (x * x)[:, ::-1] + np.float16(0.1)
    work.save(x=x, got=got, wrong=got * np.float16(1.004))
    words = "k.cu:k x=x.npy y=out:16x2x2 --launch 1x32 --result "
    work.passes(words + "got.npy")
    work.finds(words + "wrong.npy", "rounding", 5)


def test_runs_give_the_real_result(work):
    work.write("r.c", "float f(float a, float b) { return (a + b) / 3; }")
    runs = json.loads(work.run("runs r.c:f a=1 b=0.25 --json").stdout)["runs"]
    values = {run["name"]: run["outputs"][0]["value"][0] for run in runs}
    assert values["mpfr"] == values["double"] == float(Fraction(5, 12))
    assert values["down"] < values["mpfr"] < values["up"]
    assert values["float"] == np.float32(5 / 12)


@pytest.mark.parametrize(
    "body, right",
    [
        # The bound is [0, 0.75], at whose ends frexp gives one exponent.
        ("int e; frexpf(fminf(fabsf(x[0] + 0x1p24f - 0x1p24f - 3.75f), 0.75f), &e); *y = e;", -1),
        ("*y = __float_as_uint(-x[0] * x[1]) < __float_as_uint(x[0] * x[0]);", 0),
        ("*y = __float_as_int(-x[0] * x[1]) < __float_as_int(x[0] * x[1]);", 1),
        ("*y = x[0] * x[0]; atomicMax((unsigned*)y, __float_as_uint(-x[0] * x[1]));", 0),
    ],
)
def test_a_zero_does_not_decide_an_exponent_or_an_order_of_bits(work, body, right):
    work.write("k.cu", f"__global__ void k(const float* x, float* y) {{ {body} }}")
    report = work.verify(f"k.cu:k x=3.125,0 y=out:1 --launch 1x1 --result={right}")
    assert report["verdict"] in ("pass", "inconclusive"), report
