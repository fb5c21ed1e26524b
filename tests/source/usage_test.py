"""Whole files as people write them, and what is refused."""

from pathlib import Path

import numpy as np
import pytest


def test_cpp_with_containers_templates_and_a_main(work, uniform):
    work.write(
        "r.cpp",
        """
        #include <algorithm>
        #include <iostream>
        #include <not_installed/library.h>
        #include <numeric>
        #include <vector>
        namespace own {
        const std::vector<float> weights{1, 2, 4};
        float gain = 1;
        struct Matrix { int rows; const float* const* data; };
        template <int Columns>
        void f(const Matrix& m, std::vector<float>& y) {
          for (int i = 0; i < m.rows; ++i) {
            std::vector<float> row(m.data[i], m.data[i] + Columns);
            std::sort(row.begin(), row.end());
            y.at(i) = gain * std::inner_product(row.begin(), row.end(), weights.begin(), 0.0);
          }
        }
        }
        int main() { library::start(); std::cout << "done"; }""",
    )
    m = uniform(5, 3)
    work.save(m=m, y=np.sort(m) @ np.float32([2, 4, 8]))
    report = work.passes("'r.cpp:own::f<3>' m.rows=5 m.data=m.npy y=out:5 gain=2 --result y.npy")
    assert "<not_installed/library.h>" in report["notes"][0]


def test_what_runs_without_being_named_is_kept(work):
    work.write(
        "r.cpp",
        """
        #include <algorithm>
        #include <iostream>
        float table[2];
        static struct Filler { Filler() { table[0] = 1, table[1] = 2; } } filler;
        struct Cell { float value; };
        void swap(Cell& a, Cell& b) { a.value += b.value; }
        struct Unused {};
        Unused operator*(Unused a, Unused b) { return not_declared(a, b); }
        float f() {
          Cell cells[2] = {{table[0]}, {table[1]}};
          std::iter_swap(cells, cells + 1);
          std::cout << "swapped " << cells[0].value << std::endl;
          return cells[0].value;
        }""",
    )
    assert work.bound("r.cpp:f")["result.hi"] == 3


def test_cuda_with_its_host_code(work):
    work.write(
        "k.cu",
        """
        #include <cublas_v2.h>
        #include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        cublasHandle_t handle;
        __constant__ float weights[N];
        __device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
        template <class T> __global__ void mean(const float4* x, T* y) {
          extern __shared__ float parts[];
          const float4 v = x[threadIdx.x];
          parts[threadIdx.x] = lerp(v.x, v.y, weights[0]) + v.z * weights[1] + v.w;
          cg::this_thread_block().sync();
          const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
          y[threadIdx.x / 8] = cg::reduce(tile, parts[threadIdx.x ^ 1], cg::plus<float>());
        }
        template <class T> void mean(const float4* x, T* y, cudaStream_t stream) {
        #pragma omp critical
          mean<<<1, 32, 128, stream>>>(x, y);
          cudaDeviceSynchronize();
        }
        void ref(const float* x, float* y) {
          for (int i = 0; i < 32; ++i, x += 4) y[i / 8] += (3 * x[0] + x[1]) / 4 + 2 * x[2] + x[3];
        }""",
    )
    words = (
        "'k.cu:mean<__nv_bfloat16>' x=random:128 y=out:4 --launch 1x32 -DN=2 --reference k.cu:ref"
    )
    work.passes(words + " parts=local:32 weights=0.25,2")
    work.refuses(words, "parts=local:COUNT", "weights=FILE, of 2 numbers")


def test_simd_intrinsics(work, uniform):
    work.write(
        "s.c",
        """
        #include <immintrin.h>
        float f(const float* x) {
          __m256 v = _mm256_mul_ps(_mm256_loadu_ps(x), _mm256_loadu_ps(x + 8));
          v = _mm256_andnot_ps(_mm256_set1_ps(-0.0f), v);
          __m128 s = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
          s = _mm_hadd_ps(s, s);
          return _mm_cvtss_f32(_mm_hadd_ps(s, s));
        }""",
    )
    x = uniform(16)
    work.save(x=x, got=np.abs(x[:8] * x[8:]).sum())
    work.passes("s.c:f x=x.npy --result got.npy")


def test_a_report_does_not_replace_the_reference(work):
    text = "float f(float x) { return x + x; }"
    for name in "k.c", "ref.c":
        work.write(name, text)
    done = work.run("verify k.c:f x=1 --reference ref.c:f --result 2 --report ref.c")
    assert done.returncode == 2 and "would replace an input" in done.stderr
    assert Path("ref.c").read_text() == text


def test_a_saved_table_checks_later_results(work):
    Path("a b.c").write_bytes(
        b"\xef\xbb\xbfvoid f(const float* x, float* y) {\r\n*y = *x / 3; }\r\n"
    )
    work.bound("'a b.c:f' x=random:1 y=out:1 --write-inputs in --seed 7")
    work.save(got=np.load("in/x.npy") / np.float32(3))
    assert work.run("check table.safetensors got.npy --input x=in/x.npy").returncode == 0
    assert work.run("check table.safetensors in/x.npy").returncode == 1


@pytest.mark.parametrize(
    "body, text",
    [
        ('float r; asm("ex2.approx.f32 %0, %1;" : "=f"(r) : "f"(*y)); *y = r;', "inline assembly"),
        ("*y = tex1Dfetch<float>(0, 1);", "a texture"),
        ("using namespace nvcuda::wmma; fragment<accumulator, 16, 16, 16, float> f; "
         "fill_fragment(f, 0);", "a matrix intrinsic"),
        ("*y = __int_as_float(0x5f3759df - (__float_as_int(*y / 3) >> 1));", "bits"),
        ("*y = __fadd_rz(*y, 1);", "__fadd_rz"),
        ('*y = fopen("made", "w") != 0;', "the external function fopen"),
        ("*y = 1; for (;;) *y += 1;", "still running after 1000000 steps"),
        ("assert(*y > 5); *y = 0;", "an assertion fails"),
        ("*y = (int)(*y * 1e20f);", "cannot hold"),
        ("*y = !malloc(1L << 40);", "more than 4 GiB"),
        ("struct A { static float f(float x) { return f(x); } }; *y = A::f(1);", "nest"),
    ],
)  # fmt: skip
def test_what_is_not_modelled_is_refused_with_its_line(work, body, text):
    work.write("k.cu", f"__global__ void k(float* y) {{\n{body}\n}}")
    work.refuses("k.cu:k y=0.7 --launch 1x1 --result 1 --max-steps 1e6", "k.cu:2: ", text)
    assert not Path("made").exists()


@pytest.mark.parametrize(
    "words, text",
    [
        ("k.cl:k y=out:4 n=4", "give --launch"),
        ("k.cl:k y=out:4 n=4 --launch 4", "GROUPSxSIZE"),
        ("k.cl:k y=out:4 --launch 1x4", "give n=NUMBER"),
        ("k.cl:k y=out:4 n=4 m=1 --launch 1x4", "unknown parameter 'm': choose from y, n"),
        ("k.cl:k y=out:4 n=-1 --launch 1x4", "cannot hold -1"),
        ("k.cl:k y=out:4 n=1.5 --launch 1x4", "n: "),
        ("k.cl:k y=out:3 n=4 --launch 1x4", "a multiple of 2"),
        ("k.cl:k y=out:0 n=4 --launch 1x4", "no shape"),
        ("k.cl:k y=out:8 n=4 --launch 1x4 --device=none", "no OpenCL device matches"),
        ("k.cl:k y=out:8 n=4 --launch 1x4 --order lanes=4", "any, or source"),
        ("k.cl:other --launch 1x4", "choose from k"),
        ("k.cl:k --launch 1x4 -Dget_global_id=nothing", "k.cl:1:45: error: implicit"),
        ("k.cu:k --launch 1x2048", "CUDA allows 1024"),
        ("r.c:g", "has no single function 'g'"),
        ("r.c:f --launch 1x1", "is no kernel"),
        ("r.c", "FILE:FUNCTION"),
        ("none.c:f", "there is no file"),
        ("r.py:f", "ends in .c"),
        ("sum x=1 --result 1 --launch 1x1", "--launch is for a kernel that is given as FILE"),
    ],
)
def test_bad_usage(work, words, text):
    work.write("k.cl", "kernel void k(global float2* y, uint n) { y[get_global_id(0)] = n; }")
    work.write("k.cu", "__global__ void k() {}")
    work.write("r.c", "float f(void) { return 1; }")
    work.refuses(words, text)


@pytest.mark.parametrize(
    "other, value",
    [("double", "random:100000"), ("double", "1,2"), ("int", "out:2"), ("int", "1,2")],
)
def test_aliases_must_store_their_value_alike(work, other, value):
    work.write("f.c", f"float f(const float* a, const {other}* b) {{ return *a + *b; }}")
    work.refuses(f"f.c:f a,b={value}", "a and b would point to one buffer")


def test_one_value_for_a_scalar_and_for_aliases(work):
    work.write(
        "k.cl",
        "kernel void k(int n, global const float* a, global const float* b, global float* y) {"
        " *y = n + *a + (a == b); }",
    )
    words = "k.cl:k n,a,b=3 y=out:1 --launch 1x1"
    work.passes(words + " --result 7")
    work.passes(words + " --device")


def test_a_list_is_read_as_it_is_written(work):
    work.write(
        "f.c",
        "long gap(const long* x) { return x[0] - x[1]; }\n"
        "float first(const float* x) { return x[0] - 1; }",
    )
    work.passes("f.c:gap x=9007199254740993,9007199254740992 --result 1")
    assert work.bound("f.c:first x=1.00000005960464477539063,0")["result.lo"] == 2**-23
    # In a file, the digits that printing lost could explain this result.
    assert work.verify("f.c:first x=1.001,0 --result 0.0010400")["verdict"] == "fail"


@pytest.mark.parametrize("ranges", ["a=0:1 a=5:6", "a=0:1 b=5:6", "a=0:1 0:1 5:6"])
@pytest.mark.parametrize("command", ["verify", "table"])
def test_a_value_has_one_range(work, command, ranges):
    work.write("f.c", "float f(const float* a, const float* b) { return *a + *b; }")
    words = " --range ".join(["f.c:f a,b=random:1", *ranges.split()])
    work.refuses(f"{command} {words}".removeprefix("verify "), "--range is given twice")


def test_each_member_is_rounded_once_to_its_own_type(work):
    work.write(
        "k.cu",
        """
        struct M { float a; double b; long c; };
        __global__ void k(const M* m, double* y) { y[0] = m->a, y[1] = m->b; }
        void ref(const double* m, double* y) { y[0] = m[0], y[1] = m[1]; }""",
    )
    work.save(got=np.array([1 + 2**-23, 0.1]))
    words = "k.cu:k y=out:2 --launch 1x1 --reference k.cu:ref m=1.00000005960464477539063,0.1,"
    work.passes(words + "7 --result got.npy")
    work.refuses(words + str(2**53 + 1), "an integer below 2^53")
