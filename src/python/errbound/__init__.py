"""Is a kernel's difference from its PyTorch or numpy reference rounding, or a bug?

errbound.assert_close(actual, reference, *inputs)
"""

from ._core import Audit, Error, PlantedBug
from ._core import version as __version__
from .analysis import analyze, assert_close, audit, stage, verify
from .ranges import WorstCase, between, worst_case
from .report import Element, Report
from .solve import verify_solve
from .tolerance import Tolerance, load

__all__ = [
    "Audit",
    "Element",
    "Error",
    "PlantedBug",
    "Report",
    "Tolerance",
    "WorstCase",
    "__version__",
    "analyze",
    "assert_close",
    "audit",
    "between",
    "load",
    "stage",
    "verify",
    "verify_solve",
    "worst_case",
]
