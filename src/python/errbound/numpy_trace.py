"""Runs a numpy reference as it is, on copies of its inputs."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import arrays, numpy_names, sparse, trace, trees
from ._core import Error
from .declaration import Options, Platform
from .graph import Node
from .numpy_array import Array, Scalar, applied, buffer, stacked, values_in
from .numpy_complex import Complex
from .numpy_sparse import Sparse
from .trace import Trace, Traced


def _has_stand_ins(tree: Any) -> bool:
    return any(isinstance(x, Array | Complex) for x in trees.leaves(tree))


def _stand_in(x: Any, node: Node | None) -> Any:
    if sparse.is_scipys(x):
        return Sparse(x)
    return (Complex if arrays.is_complex(x) else Array).holding(x, node)


def _made(own: Any, *args: Any, **kwargs: Any) -> Any:
    values = own(*values_in(args), **values_in(kwargs))
    return buffer(own.__name__, values, args, kwargs) if values.dtype.kind in "fiub" else values


def _converted(own: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    if not _has_stand_ins(a):
        return own(a, *args, **kwargs)
    a = stacked(a)
    values = own(a.values, *args, **kwargs)
    view = a.view_of(values)
    return a.astype(values.dtype).like(values) if view is None else view


def _reduced(own: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    return own(stacked(a) if _has_stand_ins(a) else a, *args, **kwargs)


def _by_rule(own: Any, *args: Any, **kwargs: Any) -> Any:
    return (
        applied(own.__name__, own, args, kwargs) if _has_stand_ins(args) else own(*args, **kwargs)
    )


def _strided(own: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    values = own(values_in(x), *args, **kwargs)
    if not isinstance(x, Array):
        return values
    view = x.view_of(values)
    return Array.holding(values) if view is None else view


class _Type:
    """np.float32, which also casts a stand-in."""

    def __init__(self, own: type) -> None:
        self.dtype: np.dtype[Any] = np.dtype(own)

    def __call__(self, *x: Any) -> Any:
        return stacked(x[0]).astype(self.dtype) if _has_stand_ins(x) else self.dtype.type(*x)

    def __instancecheck__(self, x: object) -> bool:
        return isinstance(values_in(x), self.dtype.type)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.dtype.type

    def __hash__(self) -> int:
        return hash(self.dtype.type)


def _each(function: Callable[..., Any], names: str) -> dict[str, Callable[..., Any]]:
    return dict.fromkeys(names.split(), function)


FUNCTIONS = (
    _each(
        _made, "zeros ones empty full eye identity arange zeros_like ones_like empty_like full_like"
    )
    | _each(_converted, "array asarray asanyarray ascontiguousarray asfortranarray")
    | _each(_reduced, "sum mean prod max min var std")
    | {"isscalar": lambda own, x: own(values_in(x)), "numpy.lib.stride_tricks.as_strided": _strided}
    | _each(_by_rule, "scipy.special.softmax scipy.special.log_softmax scipy.special.logsumexp")
)
TYPES = {name: _Type(getattr(np, name)) for name in ("float16", "float32", "float64")}


class _Checks(type):
    def __instancecheck__(cls, x: object) -> bool:
        return isinstance(x, np.ndarray | Array | Complex) and not isinstance(x, Scalar)


class NumpyTrace(Trace):
    def __init__(self, options: Options) -> None:
        super().__init__(Platform(), options)
        self._plain: dict[str, Any] = {}

    def call(self, reference: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        def on(change: Callable[[Any], Any]) -> Any:
            own = {
                id(x): change(x)
                for x in trees.leaves(inputs)
                if isinstance(x, np.ndarray | np.generic) or sparse.is_scipys(x)
            }
            return reference(*trees.mapped(lambda x: own.get(id(x), x), inputs))

        with numpy_names.changed(
            reference, FUNCTIONS, {**TYPES, "ndarray": _Checks("ndarray", (), {})}
        ):
            result = on(lambda x: _stand_in(x, self.ranges.get(id(x))))
        if not self.stages:
            # What stand-ins cannot imitate shows as a plain result outside the bound.
            token = trace.current.set(None)
            try:
                self._plain = trees.named(on(copy.deepcopy))
            finally:
                trace.current.reset(token)
        return result

    def traced(self, name: str, value: Any) -> Traced:
        if not isinstance(value, Array | Complex):
            if not isinstance(value, np.ndarray | np.generic | int) or arrays.format_of(
                np.asarray(value).real.dtype
            ):
                raise Error(
                    f"the reference's {name} does not come from its inputs. "
                    "Give it its arrays as inputs"
                )
            value = Array.holding(np.asarray(value))
        plain = self._plain.get(name, value.values)
        values = np.array(plain, value.dtype if isinstance(plain, float) else None)
        return Traced(value.node, arrays.as_pairs(values))

    def replaced(self, value: Any, given: Any) -> Any:
        return Array.holding(arrays.values_of(given).astype(value.dtype))
