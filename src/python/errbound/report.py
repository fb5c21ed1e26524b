"""The verdict on a result."""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import _core


@dataclass(frozen=True)
class Element:
    """One element of a result, beside its proven bound."""

    output: str
    index: tuple[int, ...]
    got: float
    reference: float
    lo: float
    hi: float


class Report:
    """It is true only for a pass. Its text is the program's report."""

    def __init__(
        self,
        own: _core.Report,
        page: Callable[[], str],
        stages: Mapping[str, "Report"] | None = None,
    ) -> None:
        self._own = own
        self._page = page
        self.stages = dict(stages or {})
        """With intermediates, the report on each and on each output, in the reference's order."""

    @property
    def verdict(self) -> Literal["pass", "fail", "suspect", "inconclusive"]:
        return self._own.verdict

    @property
    def basis(self) -> Literal["proof", "statistics"]:
        return self._own.basis

    @property
    def causes(self) -> list[str]:
        return self._own.causes

    @property
    def notes(self) -> list[str]:
        return self._own.notes

    @property
    def count(self) -> int:
        return self._own.count

    @property
    def violations(self) -> int:
        """The elements outside the proven bound."""
        return self._own.violations

    @property
    def max_tolerance(self) -> float:
        return self._own.max_tolerance

    @property
    def power(self) -> float:
        """The smallest error that the check catches in 90% of the elements."""
        return self._own.power

    @property
    def worst(self) -> Element | None:
        if (own := self._own.worst) is None:
            return None
        index = tuple(int(i) for i in np.unravel_index(own.index, own.shape))
        return Element(own.output, index, own.got, *own.bound)

    @property
    def first_wrong(self) -> str | None:
        """The first stage that is rejected."""
        wrong = (name for name, own in self.stages.items() if own.verdict in ("fail", "suspect"))
        return next(wrong, None)

    def html(self) -> str:
        """A whole page, with a map of the errors."""
        return self._page()

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's stay apart.
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        lines = [
            f"  stage       {name}: {own.verdict}, by {own.basis}"
            for name, own in self.stages.items()
        ]
        return "\n".join([str(self._own).rstrip("\n"), *lines])
