"""What a tester sees: verdicts, reports, errors, tables, and arguments that stay as they were."""

import copy
import json
import os
import re
import signal
import subprocess
import threading
import time
from collections import UserDict
from collections.abc import MutableMapping
from pathlib import Path
from types import MappingProxyType

import errbound
import numpy as np
import pytest
import torch
from errbound.progress import ProgressLine
from torch import nn
from torch.nn import functional as F


@pytest.fixture
def ab():
    return torch.randn(24, 200), torch.randn(200, 16)


def test_a_failure_shows_the_worst_element_the_cause_and_what_to_declare(ab):
    a, b = ab
    wrong = a.bfloat16().float() @ b.bfloat16().float()
    with pytest.raises(
        AssertionError, match=r"(?s)^fail.*worst.*result\[.*declare bf16 as the operand"
    ):
        errbound.assert_close(wrong, torch.matmul, a, b)
    errbound.assert_close(wrong, torch.matmul, a, b, operand=torch.bfloat16)


def test_a_report(ab):
    a, b = ab
    tolerance = errbound.analyze(torch.matmul, a, b)
    reference, lo, hi = tolerance.bounds()
    assert np.allclose(reference, a.double() @ b.double(), rtol=0, atol=1e-12)
    assert (lo < reference).all() and (reference < hi).all()
    right, wrong = a @ b, a @ b
    wrong[3, 5] += 1
    assert tolerance.check(right) and tolerance.check(right).basis == "proof"
    report = tolerance.check(wrong)
    assert not report and (report.verdict, report.violations, report.count) == ("fail", 1, 384)
    assert (report.worst.index, report.worst.got) == ((3, 5), wrong[3, 5].item())
    assert "<svg" in report.html() and report._repr_html_().startswith("<iframe")


def test_keywords(ab, tmp_path):
    a, b = ab
    widths = [
        errbound.verify(a @ b, torch.matmul, a, b, order=order).max_tolerance
        for order in ("any", "depth=30")
    ]
    assert widths[1] < widths[0] / 3
    assert errbound.verify(a @ b, torch.matmul, a, b, need=1e-9).verdict == "inconclusive"
    assert errbound.verify(a @ b, torch.matmul, a, b, need="1%")
    assert "profile cuda" in errbound.analyze(torch.exp, a, profile="cuda").arithmetic
    assert errbound.verify((a @ b).half(), torch.matmul, a, b, output=torch.float16)
    assert errbound.verify((a @ b).double(), torch.matmul, a.double(), b.double()).verdict == "fail"
    assert errbound.verify((a @ b).double(), torch.matmul, a.double(), b.double(), compute="f32")
    (tmp_path / "mine.json").write_text(json.dumps({"name": "mine", "base": "ieee"}))
    assert (
        "profile mine" in errbound.analyze(torch.exp, a, profile=tmp_path / "mine.json").arithmetic
    )


def test_a_reference_that_widens_stands_for_a_kernel_in_the_inputs_format(ab):
    a, b = ab
    assert errbound.verify(a @ b, lambda a, b: a.double() @ b.double(), a, b)
    x = a.bfloat16()
    assert errbound.verify(x.softmax(1), lambda x: x.float().softmax(1), x)


def test_a_kernel_may_regroup_products():
    a, b, c, d = torch.randn(4, 20000)
    tolerance = errbound.analyze(lambda a, b, c, d: a * b / c * d, a, b, c, d, profile="ieee")
    assert tolerance.check(a * (b * d / c)) and tolerance.check((a / c) * (d * b))
    assert not tolerance.check(a * b / c * d * (1 + 2**-20))


def test_containers_and_numbers(ab):
    def reference(inputs, factor):
        return {"sum": inputs["a"].sum().item() * factor, "pair": [inputs["b"][0].exp(), None]}

    inputs = {"a": ab[0], "b": [ab[1]]}
    result = reference(inputs, 0.1)
    result["pair"][0] = result["pair"][0].numpy()
    assert errbound.verify(result, reference, inputs, 0.1)
    result["sum"] += 1
    assert errbound.verify(result, reference, inputs, 0.1).worst.output == "sum"


class Wrapper(MutableMapping):
    """A shallow copy shares its contents."""

    def __init__(self, contents):
        self.contents = contents

    def __getitem__(self, key):
        return self.contents[key]

    def __setitem__(self, key, value):
        self.contents[key] = value

    def __delitem__(self, key):
        del self.contents[key]

    def __iter__(self):
        return iter(self.contents)

    def __len__(self):
        return len(self.contents)


class Lazy(Wrapper):
    """Like np.load's, it makes a new array at each look-up."""

    def __getitem__(self, key):
        return self.contents[key] * 1


@pytest.mark.parametrize("kind", [UserDict, MappingProxyType, Wrapper, Lazy])
@pytest.mark.parametrize("library", [torch, np])
def test_any_mapping_is_traced_and_stays_as_it_was(library, kind):
    def reference(inputs, y):
        return inputs["x"] / 3 + y

    x = library.linspace(1, 2, 64, dtype=library.float32)
    contents, y = {"x": x}, -x / 3
    tolerance = errbound.analyze(reference, kind(contents), y)
    assert np.array_equal(tolerance.bounds(), errbound.analyze(reference, {"x": x}, y).bounds())
    assert tolerance.check(x * (1 / 3) + y, need=1e-3) and contents["x"] is x


@pytest.mark.parametrize("library", [torch, np])
def test_a_user_dict_and_a_mapping_without_arrays_keep_their_classes(library):
    def reference(batch, settings):
        return batch.data["x"] * settings.contents["factors"][0]

    inputs = UserDict(x=library.linspace(1, 2, 64)), Wrapper({"factors": [0.1]})
    errbound.assert_close(reference(*inputs), reference, *inputs)


def sees_an_extension(x):
    return torch.empty_like(x)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (lambda x: torch.linalg.svdvals(x), "aten._linalg_svd has no rule"),
        (lambda x: F.dropout(x), "is random"),
        (lambda x: x + torch.randn_like(x), "aten.randn_like is random"),
        (lambda x: torch.fft.fft(x).abs(), "on complex numbers"),
        (lambda x: x * float(x.sum()), "rounding could change"),
        (lambda x: x if (x.sum() - x.flip(0).sum()) > 0 else -x, "rounding could change"),
        (lambda x: x * torch.tensor([x.sum()]), "rounding could change"),
        (lambda x: torch.from_numpy(x.numpy() * 3), "out of errbound's sight"),
        (lambda x: (x * 3).view(torch.int32) + 1, "reading the bits"),
        (lambda x: x * torch.Tensor([x.sum()]), "rounding could change"),
        (lambda x: (x * 1000).to(torch.uint8), "beyond its range"),
        (lambda x: (x * 3).sum(dtype=torch.int32), "rounding could change"),
        (lambda x: x.apply_(abs), "apply_"),
        (lambda x: sees_an_extension(x) + 1, "no PyTorch operation wrote"),
    ],
)
def test_an_error_names_the_operation_and_the_line(reference, words, ab):
    with pytest.raises(errbound.Error, match=f"(?s){words}.*usage_test.py:.*lambda x") as caught:
        errbound.assert_close(ab[0], reference, ab[0])
    assert not isinstance(caught.value, AssertionError)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (torch.t, {}, r"shape \(200, 24\), but the reference gives \(24, 200\)"),
        (torch.flatten, {}, "shape"),
        (torch.Tensor.half, {}, "type float16, but the reference gives f32.*output='f16'"),
        (torch.Tensor.double, {}, "type float64"),
        (torch.Tensor.int, {}, "type int32"),
        (lambda y: (y, y), {}, "gives result, but the result has out0, out1"),
        (lambda y: None, {}, "the result has nothing"),
        (str, {}, "is a str"),
        (torch.clone, {"profile": "gpu"}, "unknown profile 'gpu'"),
        (torch.clone, {"order": "lanes=8"}, "was not used"),
        (torch.clone, {"order": 20}, "is no order"),
        (torch.clone, {"need": "much"}, "give a size"),
        (torch.clone, {"intermediates": {"x": 1}}, "reaches no stage 'x'"),
    ],
)
def test_bad_usage(change, options, words, ab):
    with pytest.raises(errbound.Error, match=words):
        errbound.assert_close(change(ab[0].exp()), torch.exp, ab[0], **options)


def test_the_habits_of_torch_testing_get_advice(ab):
    with pytest.raises(TypeError, match="must be a function"):
        errbound.assert_close(ab[0], ab[0])
    with pytest.raises(TypeError, match="finds the tolerance itself"):
        errbound.assert_close(ab[0], torch.clone, ab[0], rtol=1e-3)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm, self.calls, self.seen = nn.Linear(200, 8), nn.BatchNorm1d(8), 0, []

    def forward(self, x):
        self.calls += 1
        self.seen.append(x)
        self.linear.bias.data += 1
        y = self.norm(self.linear(x.mul_(2).unsqueeze_(0)[0]))
        y.square().mul(torch.arange(24.0)[:, None]).sum().backward()
        return y.detach(), self.linear.weight.grad, self.norm.running_var


@pytest.mark.parametrize(
    "wrap", [lambda own: own, lambda own: own.forward, lambda own: lambda x: own(x)]
)
def test_tensors_and_modules_stay_as_they_were(wrap, ab):
    module, x = Stateful(), ab[0]
    before, state, random = x.clone(), copy.deepcopy(module.state_dict()), torch.get_rng_state()
    errbound.assert_close(copy.deepcopy(module)(x.clone()), wrap(module), x)
    assert torch.equal(x, before) and x._version == 0 and torch.equal(random, torch.get_rng_state())
    assert all(torch.equal(value, state[name]) for name, value in module.state_dict().items())
    assert (module.calls, module.seen, module.linear.weight.grad) == (0, [], None)


@pytest.mark.parametrize(
    "mode", [torch.inference_mode, torch.no_grad, lambda: torch.autocast("cpu")]
)
def test_modes(mode):
    block = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True).eval()
    with mode():
        x = torch.randn(2, 9, 32)
        assert errbound.verify(block(x), block, x).verdict in ("pass", "inconclusive")
        assert errbound.verify(block(x).flip(1), block, x, causes=False).verdict in (
            "fail",
            "suspect",
        )


def test_a_training_step_changes_nothing_of_the_users(ab):
    def step(x, layer, optimizer):
        optimizer.zero_grad()
        (layer.eval()(x).square().sum() + layer.weight.square().sum()).backward()
        optimizer.step()
        return layer.weight

    layer = nn.Linear(200, 4)
    other, layer.weight.grad = copy.deepcopy(layer), torch.ones(4, 200)
    optimizers = [torch.optim.AdamW(own.parameters(), foreach=True) for own in (layer, other)]
    before = layer.weight.clone()
    errbound.assert_close(step(ab[0], other, optimizers[1]), step, ab[0], layer, optimizers[0])
    assert torch.equal(layer.weight, before) and (layer.weight.grad == 1).all()
    assert layer.training and layer.bias.grad is None and not optimizers[0].state


def test_a_parameter_may_be_an_input_too(ab):
    layer = nn.Linear(200, 4)

    def gradient(x, weight):
        return torch.autograd.grad(layer(x).sum() + weight.square().sum(), weight)

    errbound.assert_close(gradient(ab[0], layer.weight), gradient, ab[0], layer.weight)


def test_an_item_is_a_number(ab):
    def reference(x):
        total = before = x.sum().item()
        total *= 2
        return x * before + total

    errbound.assert_close(reference(ab[0]), reference, ab[0])


def test_a_compiled_reference_stays_compiled(ab):
    runs = []
    compiled = torch.compile(
        lambda x: x.sin() * 2,
        fullgraph=True,
        backend=lambda graph, _: lambda *x: runs.append(1) or graph(*x),
    )
    errbound.assert_close(compiled(ab[0]), compiled, ab[0])
    compiled(ab[0])
    assert len(runs) == 2


def test_a_recurrent_layer():
    layer, x = nn.LSTM(16, 16), torch.randn(5, 3, 16)
    errbound.assert_close(layer(x), layer, x)


def test_a_constant_keeps_the_format_of_its_operation():
    x = torch.tensor([1, 0.25, 3]).to(torch.float8_e4m3fn)
    tolerance = errbound.analyze(lambda x: x.float().clamp(max=0.3), x)
    assert tolerance.check(torch.tensor([0.3, 0.25, 0.3]))
    assert tolerance.check(torch.tensor([0.3125, 0.25, 0.3])).verdict == "fail"


def test_nan_sorts_as_the_largest():
    x = torch.tensor([1, torch.nan, 2, 3])
    for descending in False, True:
        assert errbound.verify(x.sort(descending=descending), torch.sort, x, -1, descending)
    smallest = errbound.analyze(lambda x: x.topk(2, largest=False)[1], x)
    assert [smallest.check(torch.tensor(i)).verdict for i in ([0, 2], [1, 0])] == ["pass", "fail"]


def test_no_verdict_rests_on_a_bound_that_the_references_own_result_breaks():
    x = torch.tensor([1e30, 1e30, 1e-30, 1e-30])
    with pytest.raises(errbound.Error, match="own result lies outside"):
        errbound.verify(x.prod(), torch.prod, x)


def test_the_search_for_causes_has_a_time_limit(ab):
    report = errbound.verify((ab[0] @ ab[1]).exp(), torch.matmul, *ab, causes=1e-9)
    assert report.verdict == "fail" and "search for causes ended" in report.notes[-1]


def test_decided_values_may_steer(ab):
    def reference(x):
        y = x.exp()
        kept = y[y > 1.2345] / x.abs().max().item()
        return kept if kept.sum() > 0 else -kept

    assert errbound.verify(reference(ab[0]), reference, ab[0])


def test_a_sum_in_integers_cuts_each_term():
    x = torch.tensor([0.75, 1.75, 2.75])
    errbound.assert_close(3, lambda x: x.abs().sum(dtype=torch.int32), x, profile="simd")


@pytest.mark.parametrize("reduction", [torch.sum, torch.cumsum, torch.mean])
def test_a_reduction_computes_in_the_type_of_its_target(reduction, ab):
    def reference(x):
        return reduction(x, 1, out=torch.empty(0, dtype=torch.float16))

    assert errbound.analyze(reference, ab[1], profile="simd").check(reference(ab[1]), need=0.1)


def test_a_cast_to_8_bits_must_happen_and_one_to_16_need_not(ab):
    a, b = ab
    for dtype, is_optional in (
        (torch.float8_e4m3fn, False),
        (torch.float8_e5m2, False),
        (torch.bfloat16, True),
    ):

        def reference(a, b, dtype=dtype):
            return (a * 3).to(dtype).float() @ b

        tolerance = errbound.analyze(reference, a, b)
        assert tolerance.check(reference(a, b))
        assert tolerance.check((a * 3) @ b).verdict == ("pass" if is_optional else "fail")


@pytest.mark.parametrize("rows", [4, 400])
def test_fp8_inputs_and_results(rows):
    a, b = (torch.randn(n, 256).to(torch.float8_e4m3fn) for n in (rows, 32))
    scales = torch.tensor(0.3), torch.tensor(0.7)

    def reference(a, b):
        return torch._scaled_mm(a, b.t(), *scales, out_dtype=torch.float32).to(torch.float8_e4m3fn)

    assert errbound.verify(reference(a, b), reference, a, b)
    wrong = (reference(a, b).float() * 1.2).to(torch.float8_e4m3fn)
    assert errbound.verify(wrong, reference, a, b, causes=False).verdict == "fail"


def test_any_index_that_rounding_allows_is_accepted():
    x, w = torch.randn(300, 64).bfloat16(), torch.randn(64, 64).bfloat16()
    tolerance = errbound.analyze(lambda x, w: (x @ w).topk(8).indices, x, w)
    eager, wide = (x @ w).topk(8).indices, (x.double() @ w.double()).topk(8).indices
    assert (eager != wide).any() and tolerance.check(eager) and tolerance.check(wide)
    for wrong in (x[0] @ w).argmin(), eager[0, 1], 64:
        spoiled = eager.clone()
        spoiled[0, 0] = wrong
        assert tolerance.check(spoiled).verdict == "fail"


def test_an_undecided_index_takes_the_hull():
    def reference(x, values):
        return values.gather(1, (x / 3).argmax(1, keepdim=True))

    x, values = torch.tensor([[0, 1, 1, 0.5], [0, 1, 2, 0.5]]), torch.arange(8.0).view(2, 4)
    _, lo, hi = errbound.analyze(reference, x, values).bounds()
    assert (lo.ravel().tolist(), hi.ravel().tolist()) == ([1, 6], [2, 6])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_flash_attention_meets_a_reference_that_is_written_out(dtype):
    q, k, v = torch.randn(3, 2, 4, 200, 32).to(dtype)
    flash = F.scaled_dot_product_attention(q, k, v)
    assert errbound.verify(
        flash, lambda q, k, v: (q @ k.mT / 32**0.5).softmax(-1) @ v, q, k, v, need="50%"
    )


def test_intermediates_prove_each_stage_and_name_the_first_wrong_one():
    layers = nn.Sequential(
        *(nn.Sequential(nn.Linear(256, 256), nn.LayerNorm(256)) for _ in range(6))
    )
    x = torch.randn(16, 256)

    def kernel(wrong=None):
        y, stages = x, {}
        for name, layer in layers.named_children():
            y = stages[name] = layer(y.half().float() if name == wrong else y).detach()
        return stages.pop("5"), stages

    y, stages = kernel()
    assert errbound.verify(y, layers, x).basis == "statistics"
    assert errbound.verify(y, layers, x, intermediates=stages).basis == "proof"
    y, stages = kernel("3")
    report = errbound.verify(y, layers, x, intermediates=stages, causes=False)
    assert report.first_wrong == "3" and "the first wrong stage is 3" in report.causes
    assert [name for name, own in report.stages.items() if not own] == ["3"]


@pytest.mark.parametrize("library", [torch, np])
def test_a_stage_of_a_function(library):
    def reference(x):
        return library.tanh(errbound.stage("square", x * x))

    x = library.linspace(-1, 1, 50)
    assert errbound.verify(reference(x), reference, x, intermediates={"square": x * x})
    wrong = x * x * 1.01
    assert (
        errbound.verify(
            library.tanh(wrong), reference, x, intermediates={"square": wrong}
        ).first_wrong
        == "square"
    )


def test_audit(ab):
    loose, tight = (
        errbound.audit(torch.matmul, *ab, rtol=limit, atol=limit) for limit in (0.1, 1e-8)
    )
    assert (loose.false_alarms, tight.false_alarms) == ("impossible", "shown")
    assert any(bug.let_through and bug.verdict == "fail" for bug in loose.bugs)
    assert "get through" in str(loose)


def test_tables_go_to_the_program_and_back(ab, tmp_path):
    a, b = ab
    for name, x in {"a": a, "b": b, "right": a @ b, "wrong": a @ b + 0.01}.items():
        np.save(tmp_path / name, x)

    def program(arguments):
        command = [os.environ.get("ERRBOUND_PROGRAM", "errbound"), *arguments.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode

    errbound.analyze(torch.matmul, a, b).save(tmp_path / "ours.safetensors")
    assert [program(f"check ours.safetensors {name}.npy") for name in ("right", "wrong")] == [0, 1]
    assert program("bound gemm a=a.npy b=b.npy -o theirs.safetensors") == 0
    for name in "ours", "theirs":
        tolerance = errbound.load(tmp_path / f"{name}.safetensors")
        assert [tolerance.check(y).verdict for y in (a @ b, a @ b + 0.01)] == ["pass", "fail"]
    with pytest.raises(errbound.Error, match=r"a\.npy"):
        errbound.load(tmp_path / "a.npy")


def test_a_long_analysis_shows_progress_frees_the_gil_and_can_be_interrupted(monkeypatch, capsys):
    def interrupt_once_shown():
        while "errbound: bounding" not in capsys.readouterr().err and not is_over.is_set():
            time.sleep(0.01)
        if not is_over.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    def endless(x):
        for _ in range(2000):
            x = (x @ x.t()).tanh()
        return x

    monkeypatch.setattr(ProgressLine, "LOG_INTERVAL", 0)
    is_over = threading.Event()
    threading.Thread(target=interrupt_once_shown).start()
    with pytest.raises(KeyboardInterrupt):
        try:
            errbound.analyze(endless, torch.randn(200, 200))
        finally:
            is_over.set()
    assert errbound.verify(torch.ones(1), torch.exp, torch.zeros(1))


def test_the_build_lists_every_source():
    folder = Path(__file__).parents[2] / "src/python/errbound"
    listed = re.findall(r"^  '(.+)',$", (folder / "meson.build").read_text(), re.MULTILINE)
    assert set(listed) == {
        x.name for x in folder.glob("*") if x.suffix in (".py", ".pyi", ".typed")
    }
