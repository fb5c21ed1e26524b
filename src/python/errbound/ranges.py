"""Bounds that hold for every input in a range."""

import dataclasses
import math
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from . import arrays, graph, trees
from ._core import Error
from .analysis import Analysis
from .declaration import Options


class Between:
    """An input of `worst_case`, as `between` makes it."""

    def __init__(self, lo: float, hi: float, shape: tuple[int, ...], dtype: Any) -> None:
        self.lo, self.hi, self.shape, self.dtype = lo, hi, shape, dtype

    def holding(self, values: Any) -> Any:
        """An array or a tensor of this type."""
        if isinstance(self.dtype, np.dtype):
            return np.array(values, self.dtype)
        return sys.modules["torch"].as_tensor(np.array(values)).to(self.dtype)

    def sample(self) -> Any:
        """The reference runs once on these values, which count only by their shape and type."""
        shares = np.random.default_rng(0).random(self.shape)
        return self.holding(self.lo * (1 - shares) + self.hi * shares)


def between(
    lo: float, hi: float, shape: int | Sequence[int] = (), dtype: Any = np.float32
) -> Between:
    """Any array whose elements lie from lo to hi. A type of PyTorch makes it a tensor."""
    lo, hi = float(lo), float(hi)
    extents = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    if not (math.isfinite(lo) and math.isfinite(hi)):
        raise Error(f"between: the range from {lo:g} to {hi:g} is not finite")
    if lo > hi:
        raise Error(f"between: the range from {lo:g} to {hi:g} is reversed")
    if min(extents, default=1) < 1:
        raise Error(f"between: the shape {extents} has no elements")
    if not str(dtype).startswith("torch."):
        dtype = np.dtype(dtype)
    if arrays.format_of(dtype) is None:
        raise Error(f"between: {arrays.type_name(dtype)} is no floating-point type")
    return Between(lo, hi, extents, dtype)


@dataclass(frozen=True)
class WorstCase:
    """Its proven figures hold for every input in the ranges, and every allowed execution."""

    name: str
    """Of the output; for all of them together, of the worst."""
    error: float
    """|computed - real| <= error. Without a proof, each figure is infinite."""
    relative: float
    """|computed - real| <= relative |real|"""
    rtol: float
    """|computed - real| <= atol + rtol |real|"""
    atol: float
    lo: float
    """lo <= real <= hi"""
    hi: float
    may_be_nan: bool
    may_overflow: bool
    reached: float
    """Measured: the error of one allowed execution at the witness."""
    witness: tuple[Any, ...] | None
    """The inputs, with an array for each range: `kernel(*worst.witness)` is a hard test."""
    budget_ended: bool
    """More boxes might have lowered `error`."""
    notes: list[str]
    outputs: dict[str, "WorstCase"] = field(default_factory=dict)
    _text: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self._text or repr(self)


def worst_case(
    reference: Callable[..., Any],
    /,
    *inputs: Any,
    boxes: int = 20_000,
    slack: float = 0.02,
    runs: int = 4096,
    **options: Unpack[Options],
) -> WorstCase:
    """Bounds the error of `reference(*inputs)` for all values of the `between` inputs.

    It bisects into at most so many `boxes`, until none can lower the bound by more than the share
    `slack`, and tries so many `runs` for a witness.
    """
    if min(boxes, runs) < 0:
        raise Error("worst_case: boxes and runs must be 0 or more")
    if options.get("intermediates"):
        raise Error("worst_case: intermediates belong to one input, not to a range")
    ranges: list[tuple[Between, Any]] = []

    def sampled(x: Any) -> Any:
        if isinstance(x, Between):
            ranges.append((x, x.sample()))
            return ranges[-1][1]
        return x

    samples = trees.mapped(sampled, inputs)
    nodes = {
        id(sample): graph.between(own.lo, own.hi, own.shape, arrays.format_of(own.dtype), number)
        for number, (own, sample) in enumerate(ranges)
    }
    with np.errstate(all="ignore"):
        analysis = Analysis(reference, samples, options, ranges=nodes)
    for name, own in analysis.expected.items():
        if own.format is None:
            raise Error(f"worst_case: {name} holds integers; return the numbers alone")
    text, (total, *each) = analysis.program.core.worst_case(boxes, slack, runs)

    def result(figures: dict[str, Any]) -> WorstCase:
        found = {
            id(sample): own.holding(figures["witness"][f"in{number}"])
            for number, (own, sample) in enumerate(ranges)
            if f"in{number}" in figures["witness"]
        }
        witness = trees.mapped(lambda x: found.get(id(x), x), samples) if found else None
        return WorstCase(**{**figures, "witness": witness})

    outputs = {own["name"]: result(own) for own in each}
    return dataclasses.replace(result(total), outputs=outputs, _text=text)
