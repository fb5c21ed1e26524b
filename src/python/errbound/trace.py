"""One run of a reference, as far as that is alike for PyTorch and numpy."""

import abc
import contextvars
import inspect
import linecache
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from . import arrays, graph, trees
from ._core import Error
from .declaration import Options, Output, Platform, Program, blocks_of
from .graph import Node
from .progress import ProgressLine

LIBRARIES = {"errbound", "torch", "numpy", "scipy", "contextlib", "functools"}
SERVED = {
    "operand": ("dense matrix products", ["gemm"]),
    "partials": ("sums, products and convolutions", ["sum", "cumsum", "gemm", "sparse", "conv"]),
    "conv": ("convolutions", ["conv"]),
}
"""The operations that each algorithm's keyword applies to."""
current: contextvars.ContextVar["Trace | None"] = contextvars.ContextVar("trace", default=None)


def users_line() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in LIBRARIES:
        frame = frame.f_back
    if frame is None:
        return ""
    file, number = frame.f_code.co_filename, frame.f_lineno
    text = linecache.getline(file, number, frame.f_globals).strip()
    return f"\n  at {file}:{number}" + (f": {text}" if text else "")


def refuse(operation: str, cause: str) -> NoReturn:
    if cause == UNDECIDED and (own := current.get()) and own.ranges:
        cause = cause.replace("rounding", "the range or rounding")
    raise Error(f"{operation} {cause}{users_line()}")


UNKNOWN = (
    "has no rule in errbound. Write that step with other "
    "operations, or hand its result in as an input"
)
COMPLEX = (
    "on complex numbers has no rule in errbound, which only moves and transforms them. "
    "Write that step on .real and .imag"
)
SPARSE = "has no rule in errbound, which takes a sparse matrix as a factor, in f32 or f64: a @ x"
SOLVES = (
    "has no tolerance, since the elements of a right solution err much, but together. "
    "Check it by its residual, with errbound.verify_solve(x, a, b)"
)
RANDOM = (
    "is random, so the reference has no one result. Call eval() on a "
    "module, or hand the random numbers in as an input"
)
UNDECIDED = "needs a value that rounding could change. Keep it in an array, and choose with where()"
ESCAPES = "takes values out of errbound's sight. Write the reference in one library, on its arrays"


@dataclass(frozen=True)
class Traced:
    """An output of the reference, or an intermediate that was handed over."""

    node: Node
    values: Any
    """As the reference's own library computed them."""


class Trace(abc.ABC):
    def __init__(self, platform: Platform, options: Options) -> None:
        self.platform = platform
        self.options = options
        self.input_format: str | None = None
        self.has_narrow_arithmetic = False
        self.splits_sums = False
        self.runs_on_platform = True
        """Whether the reference's own library keeps to the platform's profile."""
        self.ranges: dict[int, Node] = {}
        """By the id of an input that is only a sample of its range."""
        self.stages: dict[str, Traced] = {}
        self.given_stages: dict[str, Any] = {}
        self.outputs: dict[str, Traced] = {}
        self._handed = dict(options.get("intermediates") or {})
        self._reached: set[str] = set()
        self._decided: dict[Node, str] = {}

    @abc.abstractmethod
    def call(self, reference: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        """Runs the reference on stand-ins for the inputs."""

    @abc.abstractmethod
    def traced(self, name: str, value: Any) -> Traced:
        """What a value of the reference holds now."""

    @abc.abstractmethod
    def replaced(self, value: Any, given: Any) -> Any:
        """A value like the reference's, which holds the kernel's numbers."""

    def run(self, reference: Callable[..., Any], inputs: Sequence[Any]) -> None:
        if not callable(reference):
            raise TypeError(
                f"the reference must be a function or a module, not {type(reference).__name__}: "
                "write assert_close(actual, reference, *inputs), and errbound calls it"
            )
        # Inputs are known by their ids, and np.load's mapping makes a new array at each look-up.
        inputs = trees.mapped(lambda x: x, inputs)
        given = (x for x in trees.leaves(inputs) if arrays.is_array(x))
        formats = (arrays.format_of((x.real if arrays.is_complex(x) else x).dtype) for x in given)
        self.input_format = next(filter(None, formats), None)
        token, state = current.set(self), random.getstate()
        try:
            result = self.call(reference, inputs)
        finally:
            current.reset(token)
        if random.getstate() != state:
            random.setstate(state)
            refuse("the module random", RANDOM)
        if missing := [name for name in self._handed if name not in self._reached]:
            raise Error(
                f"intermediates: the reference reaches no stage '{missing[0]}'. Name a submodule, "
                f"or mark the value with errbound.stage('{missing[0]}', value)"
            )
        self.outputs = {name: self.traced(name, x) for name, x in trees.named(result).items()}
        if not self.outputs:
            raise Error("the reference returns nothing; make it return the arrays to check")

    def cut(self, name: str, value: Any) -> Any:
        """If the kernel's own value was handed over, the reference goes on from that."""
        if name not in self._handed:
            return value
        if name in self._reached:
            refuse(f"the stage '{name}'", "is reached twice; give each place a name of its own")
        self._reached.add(name)
        given = self._handed[name]
        if isinstance(value, tuple) and not isinstance(given, tuple | list):
            return (self._cut_one(name, value[0], given), *value[1:])
        own, theirs = trees.named(value, name), trees.named(given, name)
        if own.keys() != theirs.keys():
            refuse(
                f"the stage '{name}'", f"has {', '.join(own)}, but was given {', '.join(theirs)}"
            )
        names = iter(own)

        def replace(leaf: Any) -> Any:
            return leaf if leaf is None else self._cut_one(key := next(names), leaf, theirs[key])

        return trees.mapped(replace, value)

    def _cut_one(self, name: str, value: Any, given: Any) -> Any:
        if arrays.is_complex(value):
            refuse(f"the stage '{name}'", "is complex; mark its .real and .imag")
        own = self.stages[name] = self.traced(name, value)
        self.given_stages[name] = given
        expected = (own.node.shape, arrays.type_name(own.values.dtype))
        got = (tuple(getattr(given, "shape", ())), arrays.type_name(getattr(given, "dtype", None)))
        if got != expected:
            refuse(f"the stage '{name}'", f"has the shape and type {expected}, but was given {got}")
        return self.replaced(value, given)

    def compute_format(self, formats: Sequence[str | None]) -> str:
        """For outputs of these formats. A reference in f64 may well stand for a kernel in f32."""
        if (declared := self.options.get("compute")) is not None:
            return arrays.declared_format(declared)
        is_wide = not self.has_narrow_arithmetic and set(formats) <= {"f64", None}
        return "f64" if is_wide else "f32"

    def _varies(self, node: Node) -> bool:
        return bool(self.ranges) and _depends_on(node, "between")

    def require_fit(self, node: Node, dtype: object) -> None:
        """Integers wrap around, and a sample cannot tell whether they do elsewhere in a range."""
        name = arrays.type_name(dtype)
        if not name.startswith(("int", "uint")) or not node.size or not self._varies(node):
            return
        limits = np.iinfo(name)
        least, most = (
            max(limits.min, -arrays.EXACT_INTEGERS),
            min(limits.max, arrays.EXACT_INTEGERS),
        )
        excess = graph.maximum(graph.maximum(node - most, least - node), 0)
        options: Options = {**self.options, "order": "any"}
        program = Program([Output("excess", excess, "f64")], "f32", self.platform, options)
        own = program.core.worst_case(0, 0, 0)[1][0]
        if not own["hi"] + own["error"] < 1:
            refuse(f"a value of type {name}", f"may leave {least} to {most}; clamp it first")

    def is_decided(self, node: Node, compute: str | None = None) -> bool:
        """Whether every allowed execution gives the same values."""
        compute = compute or self.compute_format([])
        if node.operation != "input" and self._decided.get(node) != compute:
            if self._varies(node):
                return False
            if blocks_of(self.options) is not None and _depends_on(node, "gemm"):
                return False  # It may be exact, but the reference's own run is not quantised.
            options: Options = {**self.options, "order": "any"}
            program = Program([Output("value", node, "f64")], compute, self.platform, options)
            with ProgressLine("deciding a branch", program.terms) as progress:
                if not program.core.analyze(None, progress).outputs[0].is_exact:
                    return False
            self._decided[node] = compute
        return True

    def program(self, outputs: Sequence[Output], compute: str) -> Program:
        if not all(self.is_decided(node, compute) for node in list(self._decided)):
            raise Error(f"in {compute}, a branch or an index of the reference {UNDECIDED}")
        nodes = graph.below([output.node for output in outputs])
        program = Program(outputs, compute, self.platform, self.options)
        declared = {
            "operand": blocks_of(self.options) is not None,
            "partials": self.options.get("partials") is not None,
            "conv": self.options.get("conv", "direct") != "direct",
        }
        for name, (what, operations) in SERVED.items():
            if declared[name] and not any(node.operation in operations for node in nodes):
                raise Error(
                    f"{name}={self.options.get(name)!r} is for {what}, and the reference has none"
                )
        return program


def _depends_on(node: Node, operation: str) -> bool:
    return any(x.operation == operation for x in graph.below([node]))


def has_exact_integers(values: Sequence[Any]) -> bool:
    """Whether the rules may take these, if they are integers."""
    whole = (x for x in values if arrays.is_array(x) and not arrays.format_of(x.dtype))
    return all(arrays.largest_integer(x) <= arrays.EXACT_INTEGERS for x in whole)


def wraps_around(source: Any, result: Any) -> bool:
    """Whether a cast to integers has left their range."""
    if arrays.format_of(result.dtype) or arrays.type_name(result.dtype) == "bool":
        return False
    before, after = (arrays.values_of(x).astype(float) for x in (source, result))
    return not (abs(before - after) < 1).all()


def converted(x: Node, format: str | None, is_boolean: bool = False) -> Node:
    """A cast. One to 8 bits or fewer defines the result, so no kernel leaves it out."""
    if format is None:
        return graph.truth(x) if is_boolean else graph.function("trunc", x)
    if format == "f64":
        return x
    return (
        graph.rounded(x, format) if format in ("f32", *graph.HALVES) else graph.quantised(x, format)
    )
