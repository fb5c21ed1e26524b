"""Logic and stability: a kernel against its reference, with no device."""

import numpy as np
import pytest

SUM = """
kernel void sum(global const float* x, global float* y, int n, local float* part) {
  float own = 0;
  for (int i = get_global_id(0); i < END; i += get_global_size(0)) own += x[i];
  const int id = get_local_id(0);
  part[id] = own;
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < step) part[id] += part[id + step];
  }
  if (id == 0) y[get_group_id(0)] = part[0];
}
"""
TOTAL = """
double total(const float* x, int n) {
  double s = 0;
  for (int i = 0; i < n; ++i) s += x[i];
  return s;
}
"""
MAP = "n=256 x=random:256 y=out:256 --launch 4x64 --reference ref.c:ref"


def write_map(work, kernel, reference):
    work.write(
        "k.cl",
        f"""
        kernel void k(global const float* x, global float* y, int n) {{
          const float v = x[get_global_id(0)];
          y[get_global_id(0)] = {kernel};
        }}""",
    )
    work.write(
        "ref.c",
        f"""
        #include <math.h>
        void ref(const float* x, float* y, int n) {{
          for (int i = 0; i < n; ++i) {{
            const double v = x[i];
            y[i] = {reference};
          }}
        }}""",
    )
    return "k.cl:k " + MAP


def test_a_lost_tail_far_below_the_rounding_of_any_order(work, uniform):
    work.write("k.cl", SUM)
    work.write("ref.c", TOTAL)
    x = uniform(20003, lo=0)
    x[-3:] = 0.002
    work.save(x=x)
    words = "k.cl:sum x=x.npy y,result=partials:4 n=20003 part=local:64 --launch 4x64 "
    words += "--reference ref.c:total"
    assert work.passes(words + " -DEND=n")["basis"] == "proof"
    never = "never reads 3 elements from x[20000] to x[20002]; the reference does, at ref.c:3"
    work.finds(words + " '-DEND=(n&~3)'", "logic", 10, never)
    table = work.bound("ref.c:total x=x.npy n=20003")
    assert table["result.hi"] - table["result.reference"] > 100 * 0.006


def test_a_wrong_constant_is_named(work):
    gelu = "0.5{f} * v * (1 + tanh({root} * (v + {c} * v * v * v)))"
    reference = gelu.format(f="", root="sqrt(2 / M_PI)", c="0.044715")
    work.passes(write_map(work, gelu.format(f="f", root="0.7978845608f", c="0.044715f"), reference))
    words = write_map(work, gelu.format(f="f", root="0.7978845608f", c="0.044751f"), reference)
    work.finds(words, "logic", 3, "the constant 0.044751 at k.cl:3 is 0.044715 in the reference")


@pytest.mark.parametrize(
    "kernel, reference",
    [
        ("v / (1.0f - 0.999f)", "v / (1 - 0.999)"),
        ("({ const float rest = 1.0f - 0.999f; v / rest; })", "v / (1 - 0.999)"),
        ("({ const float t = v / 3 + v; (float)((double)t - (double)(v / 3)); })", "v"),
        ("({ const float u = v / 3, t = u + v; (double)t - (double)u; })", "v"),
        ("exp2(v * 1.44269504f)", "exp(v)"),
        ("v > 0 ? v : 0.1f * v", "fmax(v, 0.1 * v)"),
        ("native_divide(1.0f, 1 + half_exp(-v))", "0.5 + tanh(v / 2) / 2"),
    ],
)
def test_other_formulas_and_literals_agree(work, kernel, reference):
    assert work.verify(write_map(work, kernel, reference))["logic"]["verdict"] == "pass"


def test_an_approximation_is_held_to_what_is_declared(work):
    words = write_map(work, "1 + v * (1 + v * (0.5f + v * (1.0f / 6 + v / 24)))", "exp(v)")
    work.finds(words, "logic", 3, "--approximation")
    work.passes(words + " --approximation 0.01")
    work.finds(words + " --approximation 0.009", "logic", 3)


def test_a_tie_that_hides_a_difference_is_no_pass(work):
    words = write_map(work, "v >= 0.3f ? 100 : 0", "v > 0.3f ? 100 : 0")
    work.save(x=[0.3] + [0.5] * 255)
    words = words.replace("random:256", "x.npy")
    work.finds(words, "logic", 3, "y[0] is off by 100", verdict="inconclusive")


def test_rounding_on_purpose_is_no_fail(work):
    words = write_map(work, "(v * 64 + 12582912.0f) - 12582912.0f", "rint(v * 64)")
    work.finds(words, "logic", 3, "counts on its rounding", verdict="inconclusive")


def test_one_pass_variance_is_right_but_unstable(work):
    work.write(
        "k.cu",
        """
        __global__ void k(const float* x, float* y, int n) {
          float sum = 0, squares = 0;
          for (int i = 0; i < n; ++i) sum += x[threadIdx.x * n + i];
          for (int i = 0; i < n; ++i) squares += x[threadIdx.x * n + i] * x[threadIdx.x * n + i];
          y[threadIdx.x] = squares / n - sum / n * (sum / n);
        }
        void ref(const float* x, float* y, int n) {
          for (int row = 0; row < 16; ++row, x += n) {
            double mean = 0, variance = 0;
            for (int i = 0; i < n; ++i) mean += x[i];
            for (int i = 0; i < n; ++i) variance += (x[i] - mean / n) * (x[i] - mean / n);
            y[row] = variance / n;
          }
        }""",
    )
    words = "k.cu:k x=random:16x64 y=out:16 n=64 --launch 1x16 --reference k.cu:ref"
    work.passes(words)
    work.finds(words + " --range 29:31", "stability", 5, "cancel here", verdict="suspect")


def test_an_overflow_that_the_reference_avoids(work):
    words = write_map(work, "log(1 + exp(v))", "v + log1p(exp(-v))") + " --range 90:100"
    work.finds(words, "stability", 3, "overflows here", verdict="suspect")


def test_a_sample_checks_its_share(work):
    work.write(
        "k.cl",
        """
        kernel void k(global const float* a, global const float* b, global float* c, int n) {
          const int i = get_global_id(1), j = get_global_id(0);
          float s = 0;
          for (int k = 0; k < n - (i == n - 1) * LOST; ++k) s += a[i * n + k] * b[k * n + j];
          c[i * n + j] = s;
        }""",
    )
    work.write(
        "ref.c",
        """
        void ref(const float* a, const float* b, float* c, int n) {
          for (int i = 0; i < n; ++i)
            for (int k = 0; k < n; ++k)
              for (int j = 0; j < n; ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];
        }""",
    )
    words = "k.cl:k a=random:64x64 b=random:64x64 c=out:64x64 n=64 --launch 8,8x8,8 --sample 3 "
    words += "--reference ref.c:ref"
    report = work.passes(words + " -DLOST=0 --device")
    assert report["sample"] == {
        "groups": 3,
        "all_groups": 64,
        "elements": 192,
        "all_elements": 4096,
    }
    assert (report["count"], report["basis"]) == (192, "statistics")
    work.finds(words + " -DLOST=1", "logic", 5, "8 of 192", "c[63, ")


@pytest.mark.parametrize(
    "kind, base",
    [("unsigned long", 2**60), ("unsigned long", 2**64 - 3), ("long", -(2**60) - 2)],
)
def test_large_integers_are_compared_exactly(work, kind, base):
    work.write("k.c", "".join(f"{kind} f{i}() {{ return {base}ul + {i}; }}\n" for i in (1, 2)))
    assert work.passes("k.c:f1 --reference k.c:f1")["logic"]["summary"].endswith("exactly")
    work.finds("k.c:f1 --reference k.c:f2", "logic", 1, "off by 1\n")
    work.save(got=np.array(base + 1, np.int64 if base < 0 else np.uint64))
    for result in ["got.npy", base + 1]:
        notes = work.passes(f"k.c:f1 --result={result}")["notes"]
        assert any("last bits are not checked" in note for note in notes)


def test_large_integers_in_partials_and_after_atomics(work):
    work.write(
        "k.cu",
        """
        const unsigned long long big = (1ull << 60) - 1;
        __global__ void parts(unsigned long long* y) { y[blockIdx.x] = big + blockIdx.x; }
        void total(unsigned long long* y) { *y = 4 * big + MORE; }
        __global__ void last(unsigned long long* y) { atomicExch(y, big + 2 + blockIdx.x); }""",
    )
    words = "k.cu:parts y=partials:4x1 --launch 4x1 --reference k.cu:total -DMORE="
    work.passes(words + "6")
    work.finds(words + "7", "logic", 2, "off by 1\n")
    work.refuses("k.cu:last y=out:1 --launch 4x1 --result 1", "depends on the order")
