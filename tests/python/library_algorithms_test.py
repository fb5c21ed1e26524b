"""Solves, FFTs, sparse and block-scaled products, stored partial sums and fast convolutions."""

import copy
import functools
import operator

import errbound
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
import torch
from errbound import arrays
from judging import judge, spoiled
from torch.nn import functional as F

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def normal(*shape, dtype=np.float32, seed=0):
    own = np.random.default_rng(seed).normal(size=(2, *shape))
    return (own[0] + 1j * own[1] if np.dtype(dtype).kind == "c" else own[0]).astype(dtype)


def is_rejected(report):
    return report.verdict in ("fail", "suspect")


def laplacian(n):
    return scipy.sparse.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tocsr()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [(), (1,), (3,)])
def test_a_direct_solve_is_judged_by_its_residual(dtype, columns):
    a, b = normal(40, 40, dtype=dtype), normal(40, *columns, dtype=dtype, seed=1)
    x = scipy.linalg.solve(a, b)
    report = errbound.verify_solve(x, a, b, method="lu")
    assert report and "true solution" in report.notes[-1] and "<html" in report.html()
    assert errbound.verify_solve(scipy.linalg.solve(a.T, b), a, b).verdict == "fail"
    assert is_rejected(errbound.verify_solve(x.astype(np.float16).astype(dtype), a, b))
    a, b = torch.from_numpy(a), torch.from_numpy(b)
    report = errbound.verify_solve(torch.linalg.solve(a, b), a, b)
    assert report and "simd" in str(report)


def test_a_sparse_system_takes_direct_and_iterative_solvers():
    a, b = laplacian(200), normal(200, dtype=float)
    assert errbound.verify_solve(scipy.sparse.linalg.spsolve(a, b), a, b)
    x, _ = scipy.sparse.linalg.cg(a, b, rtol=1e-6)
    for matrix in a, a.todok(), torch.from_numpy(a.toarray()).to_sparse_csr():
        assert errbound.verify_solve(x, matrix, b, rtol=1e-6)
        assert errbound.verify_solve(x, matrix, b, rtol=1e-8).verdict == "fail"


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda x, a, b: (x, a[:3], b), {}, "a must be n by n"),
        (lambda x, a, b: (x[None], a[None], b[None]), {}, "one system at a time"),
        (lambda x, a, b: (x.astype(float), a, b), {}, "float64, float32, float32"),
        (lambda x, a, b: (x, a + 0j, b), {}, "a is complex"),
        (lambda x, a, b: (list(x), a, b), {}, "x is a list"),
        (lambda *system: system, {"method": "qr", "growth": 2}, "growth is for LU"),
        (lambda *system: system, {"rtol": "x"}, "give a number"),
        (lambda *system: system, {"method": "svd"}, "choose from any, lu"),
        (lambda *system: system, {"method": "lu", "rtol": 1e-3}, "iterative"),
    ],
)
def test_a_wrong_system_is_an_error(change, options, words):
    with pytest.raises(errbound.Error, match=words):
        errbound.verify_solve(*change(normal(4), normal(4, 4), normal(4)), **options)


def test_a_traced_solve_points_to_verify_solve():
    a, b = normal(4, 4), normal(4)
    with pytest.raises(errbound.Error, match="verify_solve"):
        errbound.analyze(np.linalg.solve, a, b)
    with pytest.raises(errbound.Error, match="verify_solve"):
        errbound.analyze(torch.linalg.solve, torch.from_numpy(a), torch.from_numpy(b))


def judge_complex(reference, *inputs):
    tolerance = errbound.analyze(reference, *inputs)
    own = reference(*inputs)
    report = tolerance.check(own)
    assert report and not any("no typical band" in note for note in report.notes), report
    assert tolerance.check(spoiled(arrays.as_pairs(own))).verdict == "fail"


@pytest.mark.parametrize("library", [np, torch])
@pytest.mark.parametrize("kind", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("", ()),
        ("", (9, 0, "ortho")),
        ("", (4, 1, "forward")),
        ("2", ()),
        ("2", ((4, 7), (2, 0), "forward")),
        ("n", ()),
        ("n", ((-1, 8, 3), (1, 2, 0), "ortho")),
    ],
)
def test_transforms(library, kind, form, options):
    def reference(x):
        return getattr(library.fft, kind + form)(x, *options)

    for dtype in [np.float32, np.float64] + [np.complex64, np.complex128] * (kind != "rfft"):
        judge_complex(reference, library.asarray(normal(5, 6, 7, dtype=dtype)))


def test_wrong_transforms_are_rejected():
    z = torch.randn(3, 256, dtype=torch.complex64)
    assert errbound.verify(torch.from_numpy(np.fft.fft(z.numpy())), torch.fft.fft, z)
    assert errbound.verify(torch.fft.fft(z), lambda z: torch.fft.fft(z.cdouble()), z)
    assert errbound.verify(torch.fft.ifft(z, norm="forward"), torch.fft.fft, z).verdict == "fail"
    coarse = torch.view_as_complex(torch.view_as_real(z).bfloat16().float())
    assert errbound.verify(torch.fft.fft(coarse), torch.fft.fft, z).verdict == "fail"


def low_pass(library, x):
    z = library.fft.rfft(x)
    z[..., 5:] = 0
    z.imag *= 0.5
    return library.fft.irfft(z)


def power(library, x):
    z = library.fft.fftshift(library.fft.fft2(x)).T[1:]
    return z.real**2 + z.imag**2


def filtered(x):
    z = torch.fft.rfft(x)
    return torch.fft.irfft(torch.complex(z.real * 0.5 - z.imag, z.real))


def gradient(x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(torch.view_as_real(torch.fft.rfft(x)).square().sum(), x)[0]


@pytest.mark.parametrize(
    "reference",
    [
        functools.partial(low_pass, torch),
        functools.partial(power, torch),
        filtered,
        gradient,
        lambda x: torch.fft.fft(torch.view_as_complex(x.view(4, 8, 2) * 3)),
        lambda x: torch.fft.fft(x).conj().imag * 2,
        lambda x: torch.cat([torch.fft.fft(x).conj(), x]),
        lambda x: x * torch.fft.fftfreq(16, 0.3),
        lambda x: x[:, :7] * torch.fft.fftfreq(7) + x[:, :7] * torch.fft.rfftfreq(13),
        lambda x: torch.fft.hfft(torch.fft.ihfft(x)),
    ],
)
def test_complex_tensors_are_moved_and_taken_apart(reference):
    judge_complex(reference, torch.randn(4, 16))


@pytest.mark.parametrize("reference", [low_pass, power])
def test_complex_arrays_are_moved_and_taken_apart(reference):
    judge_complex(functools.partial(reference, np), normal(4, 16))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "move",
    [
        np.ravel,
        np.asarray,
        np.array,
        np.ascontiguousarray,
        copy.copy,
        lambda z: z.ravel("K"),
        lambda z: z.flatten(),
        lambda z: z.reshape(-1),
        lambda z: z.real.ravel(),
        lambda z: z.imag.reshape(-1, order="A"),
        lambda z: z[::2].reshape(-1, order="A"),
        lambda z: np.fft.fft(z.T).reshape(-1, order="A"),
        lambda z: z.swapaxes(0, 1),
        lambda z: z[[2, 0, 1]].conj(),
        lambda z: z.astype(np.complex64, copy=False),
        lambda z: z.real.astype(np.complex64),
        lambda z: np.zeros(np.shape(z)).astype(np.complex64),
        lambda z: np.array([z[0, 1], z[2, 3]]),
    ],
)
def test_complex_arrays_lie_in_memory_as_numpys_do(move, order):
    def reference(z):
        y = move(z)
        y[1] = 0
        return z, y

    z = normal(4, 6, dtype=np.complex64).copy(order)
    # With a profile, the reference's own result does not guard the model.
    assert errbound.verify(reference(z.copy("K")), reference, z, profile="simd")


def test_a_complex_python_number_is_refused():
    with pytest.raises(errbound.Error, match="on complex numbers"):
        errbound.analyze(lambda z: z.real * complex(z[0]).real, normal(4, dtype=np.complex64))


@pytest.mark.parametrize("library", [np, torch])
@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (lambda library, z: z * z, "on complex numbers"),
        (lambda library, z: z.real * z, "on complex numbers"),
        (lambda library, z: z.real * 1j, "on complex numbers"),
        (lambda library, z: abs(z), "on complex numbers"),
        (lambda library, z: z.sum(), "on complex numbers"),
        (lambda library, z: z == z, "on complex numbers"),
        (lambda library, z: z.tolist(), "on complex numbers|out of errbound's sight"),
        (lambda library, z: library.fft.fftn(z), "one to three"),
    ],
)
def test_other_complex_operations_are_refused(library, reference, words):
    z = library.asarray(normal(2, 2, 2, 2, dtype=np.complex64))
    with pytest.raises(errbound.Error, match=words):
        errbound.analyze(functools.partial(reference, library), z)


def q8_0(x):
    """As ggml's quantize_row_q8_0_ref, along the last axis."""
    blocks = x.unflatten(-1, (-1, 32))
    scale = blocks.abs().amax(-1, keepdim=True) / 127
    return ((blocks * (1 / scale)).round() * scale.half().float()).flatten(-2)


def test_block_scaled_factors():
    x, w = torch.randn(8, 64), torch.randn(16, 64)
    y = F.linear(q8_0(x), q8_0(w))
    assert errbound.verify(y, F.linear, x, w, operand="q8_0")
    assert errbound.verify(y, F.linear, x, w, causes=False).verdict == "fail"
    report = errbound.verify(F.linear(q8_0(x), w), F.linear, x, w, operand="q8_0")
    assert report.verdict == "fail" and "own result" not in str(report)
    for format in "mxfp8", "mxfp8-up", "mxfp4", "mxfp4-up", "nvfp4":
        assert not errbound.verify(y, F.linear, x, w, operand=format, causes=False)
    with pytest.raises(errbound.Error, match="the reference has none"):
        errbound.analyze(torch.exp, x, operand="q8_0")
    with pytest.raises(errbound.Error, match="rounding could change"):
        errbound.analyze(lambda x, w: x if (x @ w.T).sum() > 0 else -x, x, w, operand="q8_0")


@pytest.mark.parametrize("library", [np, torch])
def test_blocks_lie_along_the_one_summed_axis(library):
    def verify(y, reference, *inputs):
        y, *inputs = map(library.asarray, (y, *inputs))
        return errbound.verify(y, reference, *inputs, operand="q8_0")

    def scaled(x, w):
        return library.einsum("...j,kj->...k", library.einsum("bij,j->bij", x, w[0]), w)

    x, w = torch.randn(3, 4, 64), torch.randn(8, 64)
    assert verify(q8_0(x * w[0]) @ q8_0(w).T, scaled, x, w)
    for reference in (
        lambda x: library.einsum("ihd,jhd->ij", x, x),
        lambda x: library.einsum("ih,jd->ijd", x[0], x[1]),
        lambda x: library.tensordot(x, x, ([2, 1], [2, 1])),
    ):
        with pytest.raises(errbound.Error, match="one axis of two factors"):
            verify(x, reference, x)
    with pytest.raises(errbound.Error, match="the reference has none"):
        verify(x, lambda x: library.einsum("i,j->ij", x, x), w[0])


def in_halves(parts):
    return functools.reduce(lambda total, part: (total + part).half().float(), parts, 0)


def test_stored_partial_sums():
    a, b = torch.randn(8, 256), torch.randn(256, 8)
    x, w = torch.randn(1, 4, 6, 6), torch.randn(3, 4, 3, 3)
    row = torch.randn(16, 8)
    for y, reference, inputs in [
        (in_halves(map(torch.mm, a.chunk(4, 1), b.chunk(4))), torch.mm, (a, b)),
        (in_halves(map(F.conv2d, x.chunk(2, 1), w.chunk(2, 1))), F.conv2d, (x, w)),
        (in_halves(row.T), lambda x: x.sum(1), (row,)),
        (torch.from_numpy(row.half().numpy().cumsum(1)).float(), lambda x: x.cumsum(1), (row,)),
    ]:
        assert errbound.verify(y, reference, *inputs, causes=False).verdict == "fail"
        for partials in torch.float16, ("f16", 9):
            tolerance = errbound.analyze(reference, *inputs, partials=partials)
            assert tolerance.check(y), tolerance.check(y)
            assert tolerance.check(spoiled(y)).verdict == "fail"


@pytest.mark.parametrize("shape", [(64,), (5, 64), (3, 5, 64), (2, 3, 5, 64)])
def test_a_bias_is_among_the_stored_terms_in_any_layout(shape):
    x, w, b = torch.randn(shape).transpose(0, -1).contiguous(), torch.randn(8, 64), torch.randn(8)
    x = x.transpose(0, -1) / 1000
    y = in_halves([b + x[..., :32] @ w[:, :32].T, x[..., 32:] @ w[:, 32:].T])
    assert errbound.verify(y, F.linear, x, w, b, partials="f16")


@pytest.mark.parametrize("options", [{"conv": "winograd"}, {"partials": "f16"}])
def test_a_keyword_that_applies_to_nothing_is_an_error(options):
    with pytest.raises(errbound.Error, match="the reference has none"):
        errbound.analyze(torch.exp, torch.randn(4), **options)


def test_a_convolution_by_transforms():
    x, w = torch.randn(1, 1, 12, 12), torch.randn(1, 1, 3, 3)
    x[..., 0, 0] = 1e3
    y = torch.fft.irfft2(torch.fft.rfft2(x) * torch.fft.rfft2(w, (12, 12)).conj())[..., :10, :10]
    assert errbound.verify(y, F.conv2d, x, w, causes=False).verdict == "fail"
    for conv in "fft", "winograd":
        tolerance = errbound.analyze(F.conv2d, x, w, conv=conv)
        assert not is_rejected(tolerance.check(y)) and "norm-wise" in tolerance.arithmetic
        assert is_rejected(tolerance.check(F.conv2d(x, w.flip(-1))))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"conv": "im2col"}, "choose from direct, winograd, fft"),
        ({"partials": ("f16", 0)}, "how often"),
        ({"partials": "f17"}, "f17"),
        ({"partials": torch.float32}, "no narrower"),
    ],
)
def test_a_wrong_keyword_is_an_error(options, words):
    with pytest.raises(errbound.Error, match=words):
        errbound.analyze(torch.mm, torch.randn(2, 2), torch.randn(2, 2), **options)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_products(layout):
    dense = normal(30, 20) * (normal(30, 20, seed=1) > 0.5)
    a, x = scipy.sparse.coo_array(dense).asformat(layout), normal(20, 3, seed=2)
    judge(lambda a, x: a @ np.tanh(x), (a, x))
    judge(lambda a, x: x[:, 0] @ a.T, (a, x))
    a, x = getattr(torch.from_numpy(dense), f"to_sparse_{layout}")(), torch.from_numpy(x)
    judge(lambda a, x: a @ x.tanh(), (a, x))
    judge(torch.sparse.mm, (a, x))
    judge(lambda a, x, c: torch.addmm(c, a, x), (a, x, torch.randn(30, 3)))
    if layout != "csc":
        judge(torch.mv, (a, x[:, 0].clone()))


def test_other_sparse_operations_are_refused():
    for a in laplacian(4), torch.eye(4).to_sparse_csr():
        for reference in (lambda a: a * 2), (lambda a: a @ a):
            with pytest.raises(errbound.Error, match="as a factor"):
                errbound.analyze(reference, a)


@pytest.mark.parametrize(
    "reference",
    [
        abs,
        lambda a: a**2,
        lambda a: a > 0,
        lambda a: a == 0,
        lambda a: a.dot(2),
        lambda a: operator.setitem(a, (0, 1), 2),
        lambda a: setattr(a, "data", np.ones(10)),
    ],
)
def test_other_uses_of_scipys_matrices_are_refused(reference):
    with pytest.raises(errbound.Error, match="as a factor"):
        errbound.analyze(reference, laplacian(4))


def test_scipys_matrices_take_lists_and_must_be_inputs():
    a, x = laplacian(4), normal(4, dtype=float)
    judge(lambda a, x: a @ [1, 2, 3, 4] + list(x) @ a, (a, x))
    judge(operator.matmul, (a.todok(), x))
    for reference in (lambda x: a @ x), (lambda x: x @ a):
        with pytest.raises(errbound.Error, match="as an input"):
            errbound.analyze(reference, x)


def test_stored_zeros_of_diagonals_meet_infinities():
    a = scipy.sparse.diags_array([1.0, 0.0], offsets=[0, 1], shape=(3, 3))
    x = np.array([1, np.inf, 2])
    assert np.isnan((a @ x)[0])
    assert not is_rejected(errbound.verify(a @ x, operator.matmul, a, x, profile="simd"))
    judge(operator.matmul, (laplacian(5).todia(), normal(5, 2, dtype=float)))


@pytest.mark.parametrize(
    ("layout", "part"),
    [("coo", "_values"), ("coo", "_indices"), ("csr", "col_indices"), ("csc", "ccol_indices")],
)
def test_a_write_to_a_sparse_tensor_is_refused(layout, part):
    a = getattr(torch.eye(4), f"to_sparse_{layout}")()

    def through_itself(a, alias, x):
        getattr(a, part)().zero_()
        return a.t() @ x

    def through_an_alias(a, alias, x):
        alias.zero_()
        return a.t() @ x

    for reference in through_itself, through_an_alias:
        with pytest.raises(errbound.Error, match="a write to a sparse tensor"):
            errbound.analyze(reference, a, getattr(a, part)(), torch.randn(4, 2))


def test_a_transformed_convolution_takes_no_partial_sums():
    x, w = torch.ones(1, 2, 6, 6), torch.ones(1, 2, 3, 3)
    with pytest.raises(errbound.Error, match="needs a direct convolution"):
        errbound.analyze(torch.nn.functional.conv2d, x, w, conv="winograd", partials="bf16")
