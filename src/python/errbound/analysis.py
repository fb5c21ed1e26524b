"""From a reference and its inputs to a tolerance, a report or an audit."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, Unpack

from . import _core, arrays, graph, trace, trees
from ._core import Error
from .declaration import Options, Output, blocks_of, need_of, number, require_known
from .numpy_trace import NumpyTrace
from .progress import ProgressLine
from .report import Report
from .tolerance import Expected, Given, Tolerance, results_for

Value = TypeVar("Value")

CAUSE_SECONDS = 10
SPLIT_NOTE = (
    ", partial sums of products in 16 bits (as torch.backends.cuda.matmul allows; "
    "declare a profile to leave them out)"
)


def _new_trace(
    reference: object, inputs: Sequence[Any], actual: Any, options: Options
) -> trace.Trace:
    leaves = trees.leaves(inputs)
    has_arrays = any(map(arrays.is_array, leaves))
    torch = sys.modules.get("torch")
    if torch and (
        not has_arrays
        or any(map(arrays.is_tensor, leaves))
        or isinstance(reference, torch.nn.Module)
    ):
        from .torch_trace import TorchTrace, platform_of

        return TorchTrace(platform_of([*trees.leaves(actual), *leaves]), options)
    return NumpyTrace(options)


class Analysis:
    def __init__(
        self,
        reference: Callable[..., Any],
        inputs: Sequence[Any],
        options: Options,
        actual: Any = None,
        ranges: dict[int, graph.Node] | None = None,
    ) -> None:
        require_known(options)
        self.trace = _new_trace(reference, inputs, actual, options)
        self.trace.ranges = ranges or {}
        self.trace.run(reference, inputs)
        if twice := self.trace.stages.keys() & self.trace.outputs.keys():
            raise Error(f"both a stage and an output are named '{twice.pop()}'")
        results = {name: arrays.as_pairs(x) for name, x in trees.named(actual).items()}
        formats = {name: arrays.format_of(x.values.dtype) for name, x in self.trace.stages.items()}
        for name, own in self.trace.outputs.items():
            result = results.get(name, next(iter(results.values())) if len(results) == 1 else None)
            formats[name] = self._output_format(own, result)
        self.expected: dict[str, Expected] = {}
        traced = self.trace.stages | self.trace.outputs
        outputs = [self._output(name, own.node, formats[name]) for name, own in traced.items()]
        self.stages = {
            name: self.expected[name].given(name, x) for name, x in self.trace.given_stages.items()
        }
        compute = self.trace.compute_format(list(formats.values()))
        for name, own in traced.items():
            if not formats[name] and arrays.largest_integer(own.values) > (
                2**53 if compute == "f64" else arrays.EXACT_INTEGERS
            ):
                raise Error(
                    f"{name} has integers that {compute} cannot hold; compare those with =="
                )
        self.program = self.trace.program(outputs, compute)

    def _output_format(self, own: trace.Traced, result: Any) -> str | None:
        format = arrays.format_of(own.values.dtype)
        if format and (declared := self.trace.options.get("output")) is not None:
            return arrays.declared_format(declared)
        # A reference that widens its inputs need not narrow its result again.
        theirs = arrays.format_of(result.dtype) if hasattr(result, "dtype") else None
        is_wider = format == "f64" or (format == "f32" and arrays.narrow(theirs))
        return theirs if is_wider and theirs and theirs == self.trace.input_format else format

    def _output(self, name: str, node: graph.Node, format: str | None) -> Output:
        last = node.unshaped
        self.expected[name] = Expected(
            node.shape, format, last.candidates is not None and not format
        )
        if last.candidates is not None and not format:
            return Output(name, last.candidates, "f64")
        # The library charges the last rounding itself, and apart from the band's spread.
        if last.operation in ("round", "quantise") and last.format == format:
            node = graph.reshape(last.source, node.shape)
        return Output(name, node, format or "f64")

    def tolerance(self, need: float | str | None, with_advice: bool = False) -> Tolerance:
        for_advice = need_of(need)
        with ProgressLine("bounding", self.program.terms) as progress:
            own = self.program.core.analyze(for_advice if with_advice else None, progress)
        self._hold_to_own_result(own)
        if self.trace.splits_sums:
            own.add_to_arithmetic(SPLIT_NOTE)
        return Tolerance(own, self.outputs(), self.stages, need)

    def _hold_to_own_result(self, own: _core.Tolerance) -> None:
        """Where the reference's own result shows the model to be wrong, it gives no verdict."""
        declared = {
            name for name, value in self.trace.options.items() if value not in (None, "any")
        }
        if declared & {"profile", "order", "compute"} or not self.trace.runs_on_platform:
            return
        report = self.own_report(own)
        if report and report.verdict == "suspect":
            own.drop_band("there is no typical band, as the reference's own result lies beyond it")
        elif report and report.verdict == "fail":
            raise Error(
                "the reference's own result lies outside the bound, so errbound's model of it is "
                "wrong. It may be random, overflow, or compute out of errbound's sight."
                f"{trace.users_line()}\n{report}"
            )

    def outputs(self) -> dict[str, Expected]:
        return {name: self.expected[name] for name in self.trace.outputs}

    def explain(
        self, report: Report, own: _core.Tolerance, given: list[Given], seconds: float
    ) -> None:
        notes = []
        with ProgressLine("looking for the cause") as progress:
            if seconds and not self.program.core.add_causes(
                report._own, own, given, seconds, progress
            ):
                notes.append(
                    f"the search for causes ended after {seconds:g} s; causes=60 gives it a minute"
                )
        if (theirs := self.own_report(own)) and theirs.verdict in ("fail", "suspect"):
            notes.append("the reference's own result is rejected too: it has another arithmetic")
        report._own.notes = report.notes + notes

    def own_report(self, tolerance: _core.Tolerance) -> _core.Report | None:
        """On the reference's own result. A wider one than the output lies inside the bound too."""
        if blocks_of(self.trace.options) is not None:
            return None  # The reference does not quantise its factors.
        given = []
        for name, own in self.trace.outputs.items():
            format, expected = arrays.format_of(own.values.dtype), self.expected[name]
            if own.node.size and (
                format in (expected.format, "f64")
                or (format, arrays.narrow(expected.format)) == ("f32", expected.format)
            ):
                given.append(dataclasses.replace(expected, format=format).given(name, own.values))
        return tolerance.check(given, _core.Need()) if given else None


def analyze(
    reference: Callable[..., Any],
    /,
    *inputs: Any,
    need: float | str | None = None,
    **options: Unpack[Options],
) -> Tolerance:
    """Bounds `reference(*inputs)` once, for any number of results."""
    return Analysis(reference, inputs, options).tolerance(need)


def verify(
    actual: Any,
    reference: Callable[..., Any],
    /,
    *inputs: Any,
    need: float | str | None = None,
    causes: bool | float = True,
    **options: Unpack[Options],
) -> Report:
    """Tells whether rounding explains how `actual` differs from `reference(*inputs)`."""
    analysis = Analysis(reference, inputs, options, actual)
    given = [*analysis.stages.values(), *results_for(analysis.outputs(), actual)]
    tolerance = analysis.tolerance(need)
    report = tolerance._report(given, need)
    if report.verdict == "inconclusive" and tolerance._own.longest_sum > 2:
        del report, tolerance  # They may fill the memory.
        report = analysis.tolerance(need, with_advice=True)._report(given, need)
    elif report.verdict in ("fail", "suspect"):
        analysis.explain(report, tolerance._own, given, CAUSE_SECONDS if causes is True else causes)
    return report


def assert_close(
    actual: Any,
    reference: Callable[..., Any],
    /,
    *inputs: Any,
    need: float | str | None = None,
    causes: bool | float = True,
    **options: Unpack[Options],
) -> None:
    """Raises AssertionError, with the report, unless the verdict of `verify` is a pass."""
    __tracebackhide__ = True
    if not (report := verify(actual, reference, *inputs, need=need, causes=causes, **options)):
        raise AssertionError(str(report))


def audit(
    reference: Callable[..., Any],
    /,
    *inputs: Any,
    rtol: float,
    atol: float,
    **options: Unpack[Options],
) -> _core.Audit:
    """Tells whether a tolerance in use can raise false alarms, and which bugs it lets through."""
    analysis = Analysis(reference, inputs, options)
    with ProgressLine("planting bugs") as progress:
        return analysis.program.core.audit(number("rtol", rtol), number("atol", atol), progress)


def stage(name: str, value: Value) -> Value:
    """Marks a value inside a reference, for `intermediates`. Otherwise it gives the value back."""
    own = trace.current.get()
    return value if own is None else own.cut(name, value)
