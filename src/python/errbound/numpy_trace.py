"""Runs a numpy reference as it is, on copies of its inputs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import arrays, numpy_names, trees
from ._core import Error
from .numpy_array import CONSTRUCTORS, Array
from .trace import Trace, Traced


class NumpyTrace(Trace):
    def call(self, reference: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        copies: dict[int, Any] = {}

        def stand_in(x: Any) -> Any:
            if isinstance(x, np.ndarray | np.generic) and id(x) not in copies:
                copies[id(x)] = Array.holding(x) if arrays.format_of(x.dtype) else x.copy()
            return copies.get(id(x), x)

        inputs = trees.mapped(stand_in, inputs)
        with numpy_names.changed(reference, CONSTRUCTORS):
            return reference(*inputs)

    def traced(self, name: str, value: Any) -> Traced:
        if not isinstance(value, Array):
            if not isinstance(value, np.ndarray | np.generic | int) or arrays.format_of(
                np.asarray(value).dtype
            ):
                raise Error(
                    f"the reference's {name} does not come from its inputs."
                    " Give it its arrays as inputs"
                )
            value = Array.holding(value)
        return Traced(value.node, value.values.copy())

    def replaced(self, value: Any, given: Any) -> Any:
        return Array.holding(arrays.values_of(given).astype(value.dtype))
