import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Verdict: TypeAlias = Literal["pass", "fail", "suspect", "inconclusive"]
_Given: TypeAlias = Sequence[tuple[str, NDArray[Any], str, bool]]
_Show: TypeAlias = Callable[[int], None]

version: str
block_formats: list[str]

def holds(format: str, value: float, /) -> bool: ...

class Error(Exception): ...

class Need:
    @staticmethod
    def absolute(error: float, /) -> Need: ...
    @staticmethod
    def percent(of_size: float, /) -> Need: ...

class Element:
    output: str
    shape: list[int]
    index: int
    got: float
    bound: tuple[float, float, float]

class Report:
    verdict: _Verdict
    basis: Literal["proof", "statistics"]
    power: float
    count: int
    violations: int
    max_tolerance: float
    worst: Element | None
    causes: list[str]
    notes: list[str]

class PlantedBug:
    name: str
    max_error: float
    let_through: bool
    verdict: _Verdict

class Audit:
    false_alarms: Literal["impossible", "unlikely", "possible", "shown"]
    bugs: list[PlantedBug]
    notes: list[str]

class Output:
    name: str
    shape: list[int]
    format: str
    is_exact: bool
    def bounds(self) -> NDArray[np.float64]: ...

class Tolerance:
    arithmetic: str
    outputs: list[Output]
    longest_sum: int
    def drop_band(self, note: str, /) -> None: ...
    def add_to_arithmetic(self, words: str, /) -> None: ...
    def check(self, given: _Given, need: Need, /) -> Report: ...
    def html(self, given: _Given, report: Report, /) -> str: ...
    def save(self, path: str | os.PathLike[str], kernel: str, /) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike[str], /) -> Tolerance: ...

class Residual:
    @staticmethod
    def of(
        profile: str,
        is_file: bool,
        compute: str,
        output: str,
        a: NDArray[np.float64],
        b: NDArray[np.float64],
        x: NDArray[np.float64],
        places: Sequence[NDArray[np.int64]],
        method: int,
        growth: float | None,
        rtol: float | None,
        atol: float | None,
    ) -> Residual: ...
    def report(self, need: Need | None) -> Report: ...
    def html(self, report: Report, /) -> str: ...

class Program:
    def __init__(
        self,
        profile: str,
        is_file: bool,
        order: str,
        operand: str | None,
        tf32: bool,
        compute: str,
        storage: str,
        is_large: bool,
    ) -> None: ...
    def declare(
        self, blocks: int | None, partials: str | None, stores: int | None, conv: int
    ) -> None: ...
    def add(
        self,
        operation: str,
        shape: Sequence[int],
        operands: Sequence[int | None],
        integers: Sequence[NDArray[np.int64]],
        numbers: Sequence[float],
        format: str | None,
        values: NDArray[Any] | None,
    ) -> None: ...
    def give(self, name: str, instruction: int, format: str, /) -> None: ...
    def analyze(self, need: Need | None, show: _Show) -> Tolerance: ...
    def worst_case(
        self, boxes: int, slack: float, runs: int
    ) -> tuple[str, list[dict[str, Any]]]: ...
    def add_causes(
        self, report: Report, of: Tolerance, given: _Given, seconds: float, show: _Show, /
    ) -> bool: ...
    def audit(self, rtol: float, atol: float, show: _Show, /) -> Audit: ...
