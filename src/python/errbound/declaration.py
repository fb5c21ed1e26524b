"""What the user declares about a kernel, and the library's program for it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from . import _core, arrays, graph
from ._core import Error
from .graph import Node

CONV_ALGORITHMS = ("direct", "winograd", "fft")
"""In the order of ConvAlgorithm."""


class Options(TypedDict, total=False):
    """The keywords that declare a kernel. docs/reference/python.md describes them."""

    profile: str | os.PathLike[str] | None
    order: str
    operand: object
    partials: object
    conv: str
    output: object
    compute: object
    intermediates: Mapping[str, Any] | None


def require_known(options: Options) -> None:
    known = list(Options.__annotations__)
    kinds: dict[str, Any] = {
        "profile": str | os.PathLike | None,
        "order": str,
        "intermediates": Mapping | None,
    }
    for name, value in options.items():
        if not isinstance(value, kinds.get(name, object)) or (name == "profile" and value == ""):
            raise Error(f"{name}={value!r} is no {name}; docs/reference/python.md has the keywords")
    for name in options:
        if name in ("rtol", "atol"):
            raise TypeError(f"errbound finds the tolerance itself; errbound.audit judges an {name}")
        if name not in Options.__annotations__:
            raise TypeError(
                f"unknown keyword '{name}': choose from {', '.join(known)}. "
                "Give the reference its own keywords with functools.partial"
            )


def choice(keyword: str, given: object, names: Sequence[str]) -> int:
    if given not in names:
        raise Error(f"{keyword}={given!r}: choose from {', '.join(names)}")
    return names.index(given)


def number(keyword: str, given: Any) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise Error(f"{keyword}={given!r}: give a number") from None


def is_file(profile: str) -> bool:
    return bool(Path(profile).suffix) or os.sep in profile


def blocks_of(options: Options) -> int | None:
    """The place of the operands' format among the block formats."""
    name = arrays.declared_format(options.get("operand"))
    return _core.block_formats.index(name) if name in _core.block_formats else None


def _partials_of(options: Options) -> tuple[str | None, int | None]:
    if (given := options.get("partials")) is None:
        return None, None
    match given:
        case (format, int(stores)) if 0 < stores < 2**63:
            return arrays.declared_format(format), stores
        case tuple() | list():
            raise Error(
                f"partials={given!r}: give a format, or one and how often a partial sum is stored, "
                "such as ('f16', 8)"
            )
    return arrays.declared_format(given), None


def need_of(need: float | str | None) -> _core.Need:
    if need is None:
        return _core.Need()
    text = str(need).strip()
    try:
        amount = float(text.removesuffix("%"))
    except ValueError:
        raise Error(f"need={need!r}: give a size, such as 1e-6, or a percentage, '5%'") from None
    return _core.Need.percent(amount) if text.endswith("%") else _core.Need.absolute(amount)


@dataclass(frozen=True)
class Platform:
    """What a device and its library's flags allow, unless the user declares a profile."""

    profile: str = "portable"
    tf32_products: bool = False
    tf32_convolutions: bool = False
    split_formats: frozenset[str] = frozenset()
    """Those in which a product's partial sums may be stored."""
    stores_scans: bool = False
    """Whether a prefix sum of 16 bits carries its partial sums in those."""

    def profile_for(self, nodes: Sequence[Node]) -> tuple[str, bool]:
        """The profile, and whether its tensor cores take f32 as TF32."""
        products = [node for node in nodes if node.operation in ("gemm", "conv", "attention")]
        formats = {x.held for node in products for x in node.operands[:2] if x is not None}
        tf32 = any(
            self.tf32_convolutions if node.operation == "conv" else self.tf32_products
            for node in products
            if node.source.held is None
        )
        if self.profile != "cuda" or not (tf32 or formats - {None}):
            return self.profile, tf32
        return "tensor-core-fp8" if formats - {None, *graph.HALVES} else "tensor-core", tf32


@dataclass(frozen=True)
class Output:
    name: str
    node: Node
    format: str


class Program:
    TWINS_AFFORD = 2**20
    """Beyond so many terms, the library's scalar twins would take too long."""

    def __init__(
        self, outputs: Sequence[Output], compute: str, platform: Platform, options: Options
    ):
        nodes = graph.below([output.node for output in outputs])
        self.terms = sum(node.size * node.terms for node in nodes if node.terms > 1)
        declared = options.get("profile")
        profile, tf32 = (os.fspath(declared), True) if declared else platform.profile_for(nodes)
        blocks = blocks_of(options)
        operand = options.get("operand") if blocks is None else None
        inputs = sorted(
            (node for node in nodes if node.operation in ("input", "between")),
            key=lambda x: -x.size,
        )
        self.core = _core.Program(
            profile,
            is_file(profile),
            options.get("order", "any"),
            None if operand is None else arrays.declared_format(operand),
            tf32,
            compute,
            (inputs[0].held if inputs else None) or compute,
            sum(node.size * node.terms for node in nodes) > self.TWINS_AFFORD,
        )
        conv = choice("conv", options.get("conv", "direct"), CONV_ALGORITHMS)
        self.core.declare(blocks, *_partials_of(options), conv)
        places = {node: place for place, node in enumerate(nodes)}
        for node in nodes:
            self.core.add(
                node.operation,
                node.shape,
                [None if operand is None else places[operand] for operand in node.operands],
                [np.ascontiguousarray(integers, np.int64) for integers in node.integers],
                [float(x) for x in node.numbers],
                node.format,
                node.values,
            )
        for output in outputs:
            self.core.give(output.name, places[output.node], output.format)
