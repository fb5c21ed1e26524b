import pytest

TILE = "x=random:128 y=out:128 --launch 2x64"


def opencl(work, body):
    work.write(
        "k.cl",
        "kernel void k(global const float* x, global float* y) {\n"
        "  local float t[64]; const int i = get_local_id(0), g = get_global_id(0);\n"
        + "\n".join(body)
        + "\n}\n",
    )
    return "k.cl:k " + TILE


def cuda(work, body):
    work.write(
        "k.cu",
        "__global__ void k(const float* x, float* y) {\n"
        "  __shared__ float t[64]; const int i = threadIdx.x, g = blockIdx.x * 64 + i;\n"
        + "\n".join(body)
        + "\n}\n",
    )
    return "k.cu:k " + TILE


BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


@pytest.mark.parametrize(
    "body, line, text",
    [
        (["t[i] = x[g];", "y[g] = t[63 - i];"], 4, "a race"),
        (["t[i] = x[g];", BARRIER, "y[g] = t[(i + 1) % 64];", "t[i] = 0;"], 5, "no barrier"),
        (["y[i] = x[g];"], 3, "nothing orders the two"),
        (["y[g] = x[g + 1];"], 3, "reads x[128], out of bounds: it has 128 elements"),
        (["y[g - 1] = x[g];"], 3, "writes y[-1]"),
        (["t[i + 1] = x[g];", "y[g] = 0;"], 3, "writes t[64]"),
        (["y[g] = x[g + (1L << 38)];"], 3, "far out of bounds"),
        (["if (i < 32) " + BARRIER, "y[g] = 1;"], 3, "not all reach this barrier"),
        (["if (i < 63) t[i] = 1;", BARRIER, "y[g] = t[i];"], 5, "nothing has set, and y[63]"),
        (["float s;", "if (i > 0) s = 1;", "y[g] = s;"], 3, "nothing has set"),
        (["int m;", "m |= i;", "y[g] = m;"], 3, "nothing has set"),
        (["y[0] = i == 1;"], 3, "a race"),
        (["((global float*)x)[g] = x[g ^ 1];", "y[g] = 0;"], 3, "a race"),
        (["y[g] = x[64 / i];"], 3, "divided by zero"),
        (["y[g] = ((global const float4*)(x + 1))[i / 8].x;"], 3, "a multiple of 16"),
    ],
)
def test_faults_name_their_line(work, body, line, text):
    work.finds(opencl(work, body), "safety", line, text)


@pytest.mark.parametrize(
    "body",
    [
        ["t[i] = x[g];", BARRIER, "y[g] = t[63 - i];"],
        ["t[0] = 2;", "y[g] = t[0] * x[g];"],
        ["t[i] = x[g];", "const float next = t[min(i + 1, 63)];", "y[g] = i < 63 ? 0 : next;"],
        ["if (i < 32) t[i] = x[g];", "const float v = 2 * t[i];", "y[g] = i < 32 ? v : 0;"],
        ["async_work_group_copy(t, x, 64, 0);", "wait_group_events(0, 0);", "y[g] = t[63 - i];"],
    ],
)
def test_what_nothing_depends_on_is_no_fault(work, body):
    work.passes(opencl(work, body) + " --device")


@pytest.mark.parametrize(
    "body, line, text",
    [
        (["t[i] = x[g];", "y[g] = t[i ^ 1];"], 4, "a race"),
        (["t[i] = x[g];", "__syncwarp();", "y[g] = t[i ^ 32];"], 5, "a race"),
        (["if (i < 16) y[g] = __shfl_down_sync(~0u, x[g], 1);", "__syncthreads();"], 3, "do not"),
        (["if (i % 32 < 16) y[g] = __shfl_down_sync(0xffff, x[g], 1);"], 3, "nothing has set"),
        (["if (g == 0) y[0] = 0;", "atomicAdd(y, x[g]);"], 4, "a race"),
        (
            ["if (i == 0) t[0] = 0;", "__syncthreads();", "atomicAdd(t, 1);", "y[g] = *t;"],
            6,
            "race",
        ),
        (["if (x[g] > *y) atomicExch(y, x[g]);"], 3, "a race"),
        (["t[i] = x[g];", "__activemask();", "y[g] = t[i ^ 1];"], 5, "a race"),
    ],
)
def test_faults_of_warps_and_atomics(work, body, line, text):
    work.finds(cuda(work, body), "safety", line, text)


@pytest.mark.parametrize(
    "same, other",
    [
        ("memset(t, 0, 16);", "memset(t, i, 16);"),
        ("memcpy(t, x, 256);", "memcpy(t, x + i, 256);"),
        ("memset(t + i / 2, 1, 8);", "memset(t + i / 2, i / 2, 8);"),
        ("memcpy(t + i / 2, x + i / 2, 128);", "memcpy(t + i / 2, x, 128);"),
        (
            "if (i == 0) *(int*)t = 1; else *(long*)t = 1 + (1L << 32);",
            "if (i == 0) *(int*)t = 2; else *(long*)t = 1 + (1L << 32);",
        ),
    ],
)
def test_writes_of_the_same_bits_are_no_race(work, same, other):
    rest = ["__syncthreads();", "y[g] = t[0];"]
    assert work.verify(cuda(work, [same, *rest]))["safety"]["verdict"] == "pass"
    work.finds(cuda(work, [other, *rest]), "safety", 3, "a race")


def test_a_copy_is_undefined_only_where_it_races(work):
    body = ["t[i] = x[g];", "__syncthreads();", "if (i == 2) t[2] = 5;"]
    body += ["float own[4]; memcpy(own, t + 1, 16);", "y[g] = own[AT];"]
    assert work.verify(cuda(work, body) + " -DAT=0")["safety"]["verdict"] == "pass"
    work.finds(cuda(work, body) + " -DAT=1", "safety", 6, "a race", "t[2]")


def test_cuda_lets_a_thread_end_before_a_barrier(work):
    body = ["if (i >= 40) return;", "t[i] = x[g];", "__syncwarp();", "const float v = t[i ^ 1];"]
    report = work.verify(cuda(work, [*body, "__syncthreads();", "y[g] = v + t[39 - i];"]))
    assert (report["verdict"], report["safety"]["verdict"]) == ("inconclusive", "pass")


@pytest.mark.parametrize(
    "body, text",
    [
        ("float* p = malloc(8); p[0] = 1; free(p); return p[0];", "freed"),
        ("float* p = malloc(8); p[0] = 1; return p[0] + p[1];", "nothing has set"),
        ("float* p = 0; return *p;", "null pointer"),
        ("float a[4] = {0}; memcpy(a, x, 20); return a[0];", "out of bounds"),
        ("float* p = malloc(8); free(p); free(p); return 0;", "is free already"),
        ("float* p = malloc(8); free(p); return !realloc(p, 4);", "is free already"),
    ],
)
def test_faults_of_plain_code(work, body, text):
    work.write(
        "f.c", f"#include <stdlib.h>\n#include <string.h>\nfloat f(const float* x) {{{body}}}"
    )
    work.finds("f.c:f x=random:8", "safety", 3, text)
    work.refuses("bound f.c:f x=random:8 -o t.safetensors", "f.c:3", text)


@pytest.mark.parametrize("empty", ["malloc(0)", "calloc(0, 4)", "realloc(malloc(4), 0)", "0"])
def test_an_empty_allocation_may_grow(work, empty):
    body = f"float* p = realloc({empty}, 4); *p = x; p = realloc(p, 8); return *p;"
    work.write("f.c", f"#include <stdlib.h>\nfloat f(float x) {{ {body} }}")
    work.passes("f.c:f x=3 --result 3")


@pytest.mark.parametrize(
    "value, right",
    [("fmaf(x, x, 0x1p-60f)", "1 + 0x1p-11f + 0x1p-23f"), ("(float)n", "0x1.000002p60f")],
)
def test_the_first_run_rounds_once(work, value, right):
    body = f"float a[1] = {{0}}; return a[{value} != {right}];"
    work.write("f.c", f"#include <math.h>\nfloat f(float x, long n) {{ {body} }}")
    report = work.verify(f"f.c:f x={1 + 2**-12} n={2**60 + 2**36 + 1}")
    assert report["safety"]["verdict"] == "pass"
