import itertools
import json
import struct
from fractions import Fraction
from pathlib import Path

import imitations
import libraries
import ml_dtypes
import numpy as np
import pytest
import scipy.fft
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
import scoreboard
from imitations import f32, through


@pytest.fixture
def normal():
    random = np.random.default_rng(1)
    return lambda *shape: random.normal(size=shape).astype(f32)


@pytest.mark.parametrize("operation", scoreboard.OPERATIONS)
def test_right_results_pass_and_bugs_are_caught(work, operation):
    for is_bug, verdict, case in scoreboard.verdicts(work, operation, 0):
        assert verdict in (("fail", "suspect") if is_bug else ("pass",)), case


def range_row(work, words):
    done = work.run(f"table {words} --json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["rows"][0]["proven"]["tolerance"]


def widest(table):
    (name,) = (key[:-3] for key in table if key.endswith(".lo"))
    return np.max(table[name + ".hi"] - table[name + ".lo"]) / 2


@pytest.mark.parametrize("algorithm", ["winograd", "fft"])
def test_a_range_holds_transformed_convolutions(work, algorithm):
    words = f"conv algorithm={algorithm} --profile ieee"
    shapes = "--shape x=1xnx14x14 --shape w=2xnx3x3 --range -1:1"
    tolerance = range_row(work, f"{words} {shapes} --sizes 16")
    random = np.random.default_rng(2)
    x, w = (
        (random.choice([-1, 1], shape) * random.uniform(0.99, 1, shape)).astype(f32)
        for shape in [(1, 16, 14, 14), (2, 16, 3, 3)]
    )
    got = imitations.fft_conv(x, w) if algorithm == "fft" else imitations.winograd_conv(x, w, 8)
    assert (
        0 < np.abs(got - libraries.torch_conv(x.astype(float), w.astype(float))).max() < tolerance
    )
    assert 1 <= tolerance / widest(work.bound(f"{words} {work.given(x=x, w=w)}")) < 1.1
    assert range_row(work, f"{words} {shapes} --sizes 2^30 --format f64") > tolerance
    assert range_row(work, f"{words} {shapes} --sizes 16 --range x=0:1e37") is None


@pytest.mark.parametrize("size", [1, 2**-18])
def test_a_range_holds_narrow_partial_sums(work, size):
    words = "gemm --partials f16 --profile ieee"
    tolerance = range_row(work, f"{words} --range a=0:{size} --range b=0:1 --sizes 512")
    random = np.random.default_rng(3)
    a, b = (random.uniform(0.99, 1, shape).astype(f32) for shape in [(16, 512), (512, 16)])
    a *= f32(size)
    error = np.abs(imitations.split_product(a, b, 7, np.float16) - a.astype(float) @ b).max()
    direct = range_row(work, f"gemm --profile ieee --range a=0:{size} --range b=0:1 --sizes 512")
    assert direct < error < tolerance
    assert 1 <= tolerance / widest(work.bound(f"{words} {work.given(a=a, b=b)}")) < 1.1


def test_a_range_has_no_bound_where_a_partial_sum_may_overflow(work):
    words = "gemm --partials f16 --range -16:16 --sizes"
    assert range_row(work, f"{words} 128") > 0
    assert range_row(work, f"{words} 256") is None


def test_the_fft_of_an_impulse_passes(work):
    x = (np.arange(256) == 37).astype(np.complex64)
    report = work.judge("fft", scipy.fft.fft(x), x=x)
    assert (report["verdict"], report["basis"]) == ("pass", "proof")
    assert "norm-wise" in report["arithmetic"]


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_transform_is_numpys(work, normal, norm, dtype):
    x = normal(3, 6, 5).astype(dtype)
    z = x + 1j * normal(3, 6, 5).astype(dtype)
    axes = {"axes": (1, 2), "norm": norm}
    for words, given, result in [
        ("", x, scipy.fft.fftn(x, **axes)),
        ("inverse=1", np.asfortranarray(z), scipy.fft.ifftn(z, **axes)),
        ("pairs=1", z.view(dtype), scipy.fft.fftn(z, **axes)),
        ("real=1", x, scipy.fft.rfftn(x, **axes)),
        ("real=1 inverse=1", z, scipy.fft.irfftn(z, **axes)),
        ("real=1 inverse=1 length=9", z, scipy.fft.irfftn(z, (6, 9), **axes)),
    ]:
        words = f"fft axes=2 norm={norm} {words}"
        assert work.judge(words, result, x=given)["verdict"] == "pass", words
        assert work.judge(words, result * dtype(1.2), x=given)["verdict"] == "fail", words


def test_complex_safetensors_are_read(work, normal):
    z = normal(16).view(np.complex64)
    header = json.dumps({"z": {"dtype": "C64", "shape": [8], "data_offsets": [0, 64]}}).encode()
    Path("z.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + z.tobytes())
    assert work.judge("fft x=z.safetensors", scipy.fft.fft(z))["verdict"] == "pass"


def test_an_fft_that_may_overflow_has_no_bound(work):
    x = np.full(64, 1e37, np.complex64)
    assert work.judge("fft", scipy.fft.fft(x), x=x)["verdict"] == "inconclusive"


def test_lapack_passes_and_zeros_fail(work, normal):
    a, b = normal(50, 50), normal(50, 3)
    x = libraries.lapack("lu", a, b)
    report = work.judge("solve", x, a=a, b=b)
    assert report["verdict"] == "pass"
    assert "growth of at most" in report["arithmetic"]
    distance = float(report["notes"][-1].split("more than ")[1].split()[0])
    assert 1 <= distance / np.abs(x - np.linalg.solve(a.astype(float), b)).max() < 1.05
    assert work.judge("solve", 0 * x, a=a, b=b)["verdict"] == "fail"


@pytest.mark.parametrize(("method", "least"), [("lu", 1e-3), ("cholesky", 0.04), ("qr", 5e-3)])
def test_exact_residuals_use_a_steady_share_of_the_bound(work, normal, method, least):
    shares = []
    for _ in range(20):
        a, b = normal(2, 2), normal(2)
        a = a @ a.T + np.eye(2, dtype=f32) if method == "cholesky" else a
        x = libraries.eigen_solve(method, a, b)
        worst = work.judge(f"solve method={method} --profile ieee", x, a=a, b=b)["worst"]
        row = worst["index"]
        exact = sum(Fraction(float(p)) * Fraction(float(q)) for p, q in zip(a[row], x, strict=True))
        assert worst["lo"] <= exact <= worst["hi"]
        shares.append(worst["used"])
    assert max(shares) > least


def test_a_solution_that_is_not_finite_fails_only_on_a_regular_matrix(work, normal):
    b, lost = normal(8).astype(float), np.full(8, np.nan)
    assert work.judge("solve", lost, a=np.eye(8) + 0.1, b=b)["verdict"] == "fail"
    assert work.judge("solve", lost, a=np.ones((8, 8)), b=b)["verdict"] == "inconclusive"


def test_a_real_growth_of_the_pivots_is_no_bug(work, normal):
    a = np.eye(40, dtype=f32) - np.tril(np.ones((40, 40), f32), -1)
    a[:, -1] = 1
    b = normal(40)
    x = libraries.lapack("lu", a, b)
    assert work.judge("solve", x, a=a, b=b)["verdict"] == "inconclusive"
    assert work.judge("solve method=lu growth=2", x, a=a, b=b)["verdict"] == "fail"


def test_an_iterative_solver_is_held_to_its_accuracy(work, normal):
    n = 40_000
    a = scipy.sparse.diags_array([-1.0, 2.1, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tocsr()
    b = normal(n).astype(float)
    x = scipy.sparse.linalg.cg(a, b, rtol=1e-6)[0]
    assert work.judge("solve rtol=1e-6", x, a=a, b=b)["verdict"] == "pass"
    assert work.judge("solve rtol=1e-7", x, a=a, b=b)["verdict"] == "fail"
    work.refuses("solve a=a.npz b=b.npy --result result.npy", "declare an rtol")


def test_an_iterative_solver_may_stop_when_its_norm_underflows(work):
    a, b, x = np.eye(20, dtype=f32), np.full(20, 1e-20, f32), np.full(20, 0.999e-20, f32)
    residual = b - a @ x
    assert residual @ residual == 0
    assert work.judge("solve rtol=1e-5 --profile ieee", x, a=a, b=b)["verdict"] != "fail"
    assert work.judge("solve rtol=1e-5 --profile ieee", x / 2, a=a, b=b)["verdict"] == "fail"
    # Each of these squares is just too small to survive.
    x = b - f32(0.99 * 2**-75)
    assert (b - x) @ (b - x) == 0
    assert work.judge("solve rtol=1e-5 --profile ieee", x, a=a, b=b)["verdict"] != "fail"


@pytest.mark.parametrize("algorithm", ["winograd", "fft"])
def test_a_transformed_convolution_takes_no_partial_sums(work, algorithm):
    work.refuses(f"table conv algorithm={algorithm} --partials f16 --range 0:1", "algorithm=direct")


def test_a_nan_spreads_over_a_tile_of_winograds(work):
    x = np.arange(36, dtype=f32).reshape(1, 1, 6, 6)
    x[..., 4, 4] = np.nan
    w = np.ones((1, 1, 3, 3), f32)
    got = imitations.winograd_conv(x, w, 6)
    assert np.isnan(got).all()
    assert work.judge("conv algorithm=winograd tile=6", got, x=x, w=w)["verdict"] == "inconclusive"


def test_an_fft_takes_no_operands_that_its_format_cannot_hold(work):
    words = f"bound fft {work.given(x=np.ones(4, f32))} -o t.safetensors"
    for compute, operand in ("f16", "bf16"), ("bf16", "f16"):
        work.refuses(f"{words} --compute {compute} --operand {operand}", "must hold")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "mtx"])
def test_a_sparse_matrix_costs_only_its_entries(work, normal, form):
    n = 200_000
    a = scipy.sparse.random_array((n, n), density=1e-7, dtype=f32, rng=1).tocsr()
    b, c = normal(n, 2), normal(n, 2)
    if form == "mtx":
        scipy.io.mmwrite("a.mtx", a, precision=9)
    given = "a=a.mtx" if form == "mtx" else work.given(a=a.asformat(form))
    words = f"gemm {given} alpha=0.3 beta=2 {work.given(b=b, c=c)}"
    for y in (f32(0.3) * (a @ b), (a * f32(0.3)) @ b):
        assert work.judge(words, y + 2 * c)["verdict"] == "pass"
    assert work.judge(words + " --no-causes", f32(0.3) * (a.T @ b) + 2 * c)["verdict"] == "fail"
    work.refuses(f"sum {given.replace('a=', 'x=')} --result result.npy", "held dense")


def test_a_saved_sparse_tolerance_knows_its_matrix(work, normal):
    a = scipy.sparse.random_array((20_000, 20_000), density=1e-5, dtype=f32, rng=1).tocsr()
    b = normal(20_000)
    work.bound("gemm " + work.given(a=a, b=b))
    work.save(result=a @ b)
    assert work.run("check table.safetensors result.npy --input a=a.npz").returncode == 0
    for other in 2 * a, scipy.sparse.csr_array((a.data, a.indices // 2, a.indptr), a.shape):
        work.given(a=other)
        assert work.run("check table.safetensors result.npy --input a=a.npz").returncode == 2


@pytest.mark.parametrize("format", scoreboard.BLOCK_FORMATS)
def test_undeclared_block_scaling_is_a_named_cause(work, normal, format):
    a, b = 0.02 * normal(64, 4096), 0.01 * normal(1, 4096)
    factors = imitations.quantised(format, a), imitations.quantised(format, b)
    y = imitations.block_product(*factors).ravel()
    causes = work.judge("gemm", y, a=a, b=b[0])["causes"]
    assert any(cause.endswith(f"declare --operand {format}") for cause in causes), causes
    words = f"gemm --operand {format} a=a.npy b=b.npy"
    assert work.judge(words, y)["verdict"] == "pass"
    if format == "q8_0":
        bug = imitations.block_product(*factors, lambda scales: through(np.float16, scales))
        assert work.judge(words, bug.ravel())["verdict"] == "fail"


def test_undeclared_partial_sums_are_a_named_cause(work, normal):
    a, b = (through(ml_dtypes.bfloat16, x) for x in (normal(64, 1024), normal(1024, 64)))
    y = imitations.split_product(a, b, 2, ml_dtypes.bfloat16)
    report = work.judge("gemm --format bf16", y, a=a, b=b)
    assert report["verdict"] == "fail"
    assert any(cause.endswith("declare --partials bf16") for cause in report["causes"]), report
    report = work.judge("gemm --format bf16 --partials bf16", y, a=a, b=b)
    assert report["verdict"] == "pass"
    assert "partial sums stored in bf16" in report["arithmetic"]


def test_a_scan_may_carry_in_f16(work, normal):
    x = np.abs(normal(4, 100)).astype(np.float16)
    y = np.cumsum(x, -1)
    assert work.judge("scan", y, x=x)["verdict"] == "fail"
    assert work.judge("scan --partials f16", y, x=x)["verdict"] == "pass"
    assert work.judge("scan --partials f16", y - x, x=x)["verdict"] == "fail"


def test_an_undeclared_transform_is_a_named_cause(work, normal):
    x, w = normal(1, 2, 26, 26), normal(3, 2, 3, 3)
    report = work.judge("conv", imitations.winograd_conv(x, w, 8), x=x, w=w)
    assert any(cause.endswith("algorithm=winograd") for cause in report["causes"]), report


@pytest.mark.parametrize(("tile", "least"), [(4, 3e-4), (8, 1.5e-5), (None, 2e-4)])
def test_transformed_convolutions_use_a_steady_share_of_the_bound(work, normal, tile, least):
    x, w = normal(1, 1, 8, 8), normal(16, 1, 3, 3)
    y = imitations.winograd_conv(x, w, tile) if tile else imitations.fft_conv(x, w)
    words = f"conv algorithm=winograd tile={tile}" if tile else "conv algorithm=fft"
    worst = work.judge(words, y, x=x, w=w)["worst"]
    _, filter, row, column = np.unravel_index(worst["index"], y.shape)
    pairs = zip(x[0, 0, row : row + 3, column : column + 3].flat, w[filter].flat, strict=True)
    exact = sum(Fraction(float(p)) * Fraction(float(q)) for p, q in pairs)
    assert least < abs(Fraction(worst["got"]) - exact) / Fraction(worst["hi"] - exact) < 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sum x=z.npy", "is complex, but must be real"),
        ("fft x=z.npy real=1", "transforms real numbers"),
        ("fft x=z.npy axes=2", "too few axes"),
        ("fft x=z.npy length=8", "takes no length"),
        ("fft x=z.npy real=1 inverse=1 length=5", "not half of a spectrum of length 5"),
        ("fft x=z.npy --partials f16", "--partials is for gemm"),
        ("sum x=a.npy --operand q8_0", "is for gemm"),
        ("sum x=a.npy --partials f16:0", "such as bf16:2"),
        ("solve a=a.npy b=b.npy method=lu rtol=1", "has no method"),
        ("solve a=b.npy b=b.npy", "must be square"),
        ("solve a=a.npy b=b.npy method=cholesky", "positive diagonal"),
        ("gemm a=banded.npz b=b.npy", "after tocsr()"),
    ],
)
def test_bad_usage_is_named(work, normal, words, message):
    work.given(z=normal(8).view(np.complex64), a=-np.eye(4, dtype=f32), b=normal(4))
    work.given(banded=scipy.sparse.eye_array(4))
    work.refuses(words + " --result b.npy", message)


def test_a_solution_has_no_tolerance(work, normal):
    work.refuses(
        "bound -o t.safetensors solve " + work.given(a=normal(2, 2), b=normal(2)), "use verify"
    )


def is_rejected(report):
    return report["verdict"] in ("fail", "suspect")


def test_every_stored_slice_may_underflow(work):
    a = np.full((1, 4096), 2.0**-15, np.float16)
    b = np.full((4096, 1), 0.9 * 2.0**-16, np.float16)
    slices = through(np.float16, f32(a).reshape(64, 64) @ f32(b[:64]))
    assert not slices.any()
    assert not is_rejected(work.judge("gemm --partials f16:2 --profile ieee", slices[:1], a=a, b=b))


def test_a_stored_sum_may_stagnate(work):
    x = np.full(1000, 0.1, ml_dtypes.bfloat16)
    y = np.array(list(itertools.accumulate(x)), f32)
    assert y[-1] == 32
    assert not is_rejected(work.judge("scan --format bf16 --partials bf16", y, x=f32(x)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("size", [1e-6, 1e-4, 1, 1e5])
def test_winograds_filters_may_be_stored_in_f16(work, normal, size):
    x, w = normal(1, 2, 10, 10), size * normal(2, 2, 3, 3)
    y = imitations.winograd_conv(x, w, 6, lambda filters: through(np.float16, filters))
    assert not is_rejected(work.judge("conv algorithm=winograd tile=6 --operand f16", y, x=x, w=w))


def test_an_fft_heeds_the_operand_format(work, normal):
    z = normal(32).view(np.complex64)
    y = scipy.fft.fft(imitations.with_bits(11, z.view(f32)).view(z.dtype))
    assert is_rejected(work.judge("fft", y, x=z))
    assert not is_rejected(work.judge("fft --operand tf32", y, x=z))


def test_the_product_of_two_scales_may_be_flushed(work, normal):
    a, b = 1e-17 * normal(2, 32), 1e-18 * normal(32, 2)
    words = "gemm --operand mxfp8 --profile cuda-fast"
    assert not is_rejected(work.judge(words, np.zeros((2, 2), f32), a=a, b=b))


def test_a_solver_may_factor_the_transpose(work, normal):
    wilkinson = np.eye(30, dtype=f32) - np.tril(np.ones((30, 30), f32), -1)
    wilkinson[:, -1] = 1
    scales = 10 ** normal(30)
    for a in (wilkinson.T, normal(30, 30) * np.outer(scales, scales)):
        b = normal(30)
        x = scipy.linalg.lu_solve(scipy.linalg.lu_factor(a.T), b, trans=1)
        assert not is_rejected(work.judge("solve method=lu", x, a=a, b=b))


def test_equal_terms_drift_in_a_solver(work):
    a, b = f32(0.7) + 2 * np.eye(400, dtype=f32), np.ones(400, f32)
    for method, (own, right) in itertools.product(["lu", "qr"], [(a, b), (a @ a, np.diag(b)[0])]):
        x = libraries.lapack(method, own, right)
        assert not is_rejected(work.judge(f"solve method={method}", x, a=own, b=right))


def test_equal_terms_drift_beside_a_large_diagonal(work):
    a, b = f32(0.1) + np.eye(30, dtype=f32), np.eye(30, dtype=f32)[0]
    for x in (libraries.lapack("lu", a, b), libraries.eigen_solve("lu", a, b)):
        assert work.judge("solve method=lu", x, a=a, b=b)["verdict"] == "pass"


def test_a_huge_solution_lends_the_check_no_power(work, normal):
    a = scipy.linalg.hilbert(12).astype(f32)
    x = f32(1e12 * np.linalg.svd(a.astype(float))[2][-1])
    assert work.judge("solve", x, a=a, b=normal(12))["verdict"] == "inconclusive"


def test_repeated_entries_are_terms_of_their_own(work):
    a = scipy.sparse.coo_array((f32([1e4, 0.1, -1e4, 1]), ([0, 0, 0, 1], [0, 0, 0, 1])))
    b = np.ones(2, f32)
    assert not is_rejected(work.judge("gemm", a @ b, a=a, b=b))
    work.refuses("gemm a=a.npz b=b.npy --partials f16 --result b.npy", "sum_duplicates()")


@pytest.mark.parametrize("method", ["lu", "cholesky"])
def test_digits_that_a_printed_system_lost_are_no_bug(work, normal, method):
    a, b = normal(8, 8), normal(8)
    a = a @ a.T + np.eye(8, dtype=f32)
    np.savetxt("a.txt", a, "%.4g")
    x = libraries.lapack(method, a, b)
    words = f"solve method={method} a=a.txt {work.given(b=b)}"
    assert work.judge(words, x)["verdict"] == "inconclusive"
    assert is_rejected(work.judge(words + " --exact-inputs", x))
    assert is_rejected(work.judge(words, 2 * x))


def test_digits_that_a_large_sparse_matrix_lost_are_no_bug(work, normal):
    a = scipy.sparse.random_array((20_000, 20_000), density=1e-5, dtype=f32, rng=1).tocsr()
    b = normal(20_000)
    scipy.io.mmwrite("a.mtx", a, precision=5)
    words = f"gemm a=a.mtx {work.given(b=b)} --no-causes"
    assert work.judge(words, a @ b)["verdict"] == "inconclusive"
    assert work.judge(words + " --exact-inputs", a @ b)["verdict"] == "fail"
    assert work.judge(words, f32(1.01) * (a @ b))["verdict"] == "fail"
