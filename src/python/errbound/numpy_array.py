"""An array that notes what numpy does to it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrays, formulas, graph, numpy_rules, ordering, sparse, trace, trees
from ._core import Error
from .graph import Node
from .memory import Layout, Memory, Numbering
from .trace import (
    COMPLEX,
    ESCAPES,
    SOLVES,
    UNDECIDED,
    UNKNOWN,
    Trace,
    converted,
    has_exact_integers,
    refuse,
    wraps_around,
)

MOVES = (
    dict.fromkeys(
        "reshape ravel transpose matrix_transpose swapaxes moveaxis rollaxis squeeze "
        "expand_dims flip fliplr flipud rot90 roll broadcast_to split array_split "
        "hsplit vsplit unstack concatenate stack hstack vstack dstack column_stack "
        "block tile repeat take take_along_axis tril triu diag real diagonal diagflat "
        "delete copy sliding_window_view pad fftshift ifftshift".split(),
        1,
    )
    | {"append": 2}
    | dict.fromkeys("atleast_1d atleast_2d atleast_3d meshgrid broadcast_arrays".split(), 64)
)
"""Each moves the elements of its first arguments, up to so many."""
OF_SHAPES = set("shape ndim size result_type iscomplexobj isrealobj can_cast".split())
LIKE = set("zeros_like ones_like empty_like full_like".split())
METHODS = set(
    "sum mean prod max min var std cumsum cumprod argmax argmin argsort any all round "
    "dot ravel conj squeeze swapaxes repeat take diagonal trace nonzero".split()
)
SPECIAL: dict[str, Callable[..., Any]] = {}
"""Those that numpy_complex.py carries out."""
PLAIN = f"{ESCAPES}; make a buffer with np.zeros or np.zeros_like"
NO_INPUT = "is out of errbound's sight. Give it to the reference as an input, and use it as a @ x"


def current_trace() -> Trace:
    if (own := trace.current.get()) is None:
        raise Error("this array belongs to an analysis that has ended")
    return own


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    """It is no ndarray, so numpy cannot turn it into one unnoticed."""

    def __init__(self, values: NDArray[Any], buffer: NDArray[Any], memory: Memory) -> None:
        self.values, self._buffer, self._memory = values, buffer, memory

    @staticmethod
    def holding(values: Any, node: Node | None = None) -> Any:
        """Without a node, the values are data. One exact integer needs no stand-in."""
        if type(values) not in (np.ndarray, np.memmap) and isinstance(values, np.ndarray):
            refuse(f"an array of the class {type(values).__name__}", UNKNOWN)
        own = np.asarray(values).copy("K")
        format = arrays.format_of(own.dtype)
        if node is None and format is None and isinstance(values, np.generic):
            return values
        if node is not None:
            current_trace().require_fit(node, own.dtype)
        content = node or graph.data(arrays.values_of(own).copy(), format)
        content = graph.fitted(content, own.shape)
        memory = Memory(
            Layout(own.shape, tuple(stride // own.itemsize for stride in own.strides)), content
        )
        memory.is_data = node is None
        return (Scalar if isinstance(values, np.generic) else Array)(own, own, memory)

    @property
    def is_data(self) -> bool:
        return self._memory.is_data

    def _layout(self) -> Layout:
        size = self.values.itemsize
        origin = self.values.ctypes.data - self._buffer.ctypes.data
        return Layout(
            self.shape, tuple(stride // size for stride in self.values.strides), origin // size
        )

    @property
    def node(self) -> Node:
        return self._memory.read(self._layout())

    def view_of(self, values: Any) -> Array | None:
        is_view = isinstance(values, np.ndarray) and np.may_share_memory(values, self._buffer)
        return Array(values, self._buffer, self._memory) if is_view else None

    def decided(self, operation: str) -> NDArray[Any]:
        if not self.is_data and not current_trace().is_decided(self.node):
            refuse(operation, UNDECIDED)
        return self.values

    shape = property(lambda self: self.values.shape)
    ndim = property(lambda self: self.values.ndim)
    size = property(lambda self: self.values.size)
    dtype = property(lambda self: self.values.dtype)
    strides = property(lambda self: self.values.strides)
    itemsize = property(lambda self: self.values.itemsize)
    T = property(np.transpose)
    mT = property(lambda self: np.swapaxes(self, -1, -2))
    real = property(lambda self: self)
    imag = property(np.zeros_like)

    def __getattr__(self, name: str) -> Any:
        if name in METHODS:
            return functools.partial(getattr(np, name), self)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        refuse(f"ndarray.{name}", UNKNOWN)

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def like(self, values: Any) -> Any:
        """These values are its own, but for their place in memory."""
        return Array.holding(values, None if self.is_data else self.node)

    def copy(self, order: Any = "C") -> Any:
        return self.like(self.values.copy(order))

    def __copy__(self, memo: object = None) -> Any:
        return self.copy("K")

    __deepcopy__ = __copy__

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def fill(self, value: Any) -> None:
        self[...] = value

    def clip(self, min: Any = None, max: Any = None, **options: Any) -> Any:
        return np.clip(self, min, max, **options)

    def __round__(self, decimals: int | None = None) -> Any:
        return int(np.rint(self)) if decimals is None else np.round(self, decimals)

    def astype(
        self, dtype: Any, order: Any = "K", casting: Any = "unsafe", copy: bool = True
    ) -> Any:
        values = values_in(self).astype(dtype, order, casting, copy=copy)
        if arrays.is_complex(values):
            from .numpy_complex import Complex

            return Complex.cast(self, values)
        if values is self.values:
            return self
        if values.dtype == self.dtype:
            return self.like(values)
        if not arrays.format_of(values.dtype) and (
            self.is_data or wraps_around(self.values, values)
        ):
            self.decided(f"a cast to {values.dtype} beyond its range")
            return Array.holding(values)
        format, is_boolean = arrays.format_of(values.dtype), values.dtype.kind == "b"
        return Array.holding(values, converted(self.node, format, is_boolean))

    def item(self) -> Any:
        return (
            self.values.item()
            if current_trace().is_decided(self.node)
            else Array.holding(self.values.reshape(())[()], self.node)
        )

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if arrays.format_of(self.dtype):
            if sys._getframe(1).f_globals.get("__name__", "").startswith("scipy.sparse"):
                refuse("this sparse matrix", NO_INPUT)
            refuse("a plain ndarray", PLAIN)
        return np.array(self.decided("an integer array"), dtype)

    def __bool__(self) -> bool:
        return bool(self.decided("a branch"))

    def __float__(self) -> float:
        return float(self.decided("float()"))

    def __int__(self) -> int:
        return int(self.astype(np.int64).decided("int()"))

    def __index__(self) -> int:
        return self.decided("an index").__index__()

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return repr(self.values)

    def __format__(self, specification: str) -> str:
        return format(self.values, specification)

    def __getitem__(self, key: Any) -> Any:
        key = decided_in(key, "an index")
        values = self.values[key]
        if (view := self.view_of(values)) is not None:
            return view
        if self.is_data:
            return Array.holding(values)
        if (view := self._view_at(key)) is not None:  # numpy copies one element.
            return view.like(values)
        numbering = Numbering()
        return Array.holding(values, numbering.moved(np.asarray(numbering.numbers(self.node)[key])))

    def _view_at(self, key: Any) -> Array | None:
        parts = key if isinstance(key, tuple) else (key,)
        return self.view_of(self.values[parts if any(x is ... for x in parts) else (*parts, ...)])

    def __setitem__(self, key: Any, value: Any) -> None:
        node = _cast(value, self.dtype)
        if isinstance(key, Array) and key.dtype == bool and node.size == 1:
            self.values[key.values] = values_in(value)
            condition = graph.reshape(key.node, key.shape + (1,) * (self.ndim - key.ndim))
            return self._memory.write(
                self._layout(), graph.where(condition, graph.reshape(node, ()), self.node)
            )
        key = decided_in(key, "an index")
        self.values[key] = values_in(value)
        if (view := self._view_at(key)) is not None:
            return self._memory.write(view._layout(), graph.fitted(node, view.shape))
        numbering = Numbering()
        numbers = numbering.numbers(self.node)
        numbers[key] = numbering.numbers(node)
        self._memory.write(self._layout(), numbering.moved(numbers))

    def _add_at(self, key: Any, terms: Any) -> None:
        places = np.asarray(np.arange(self.size).reshape(self.shape)[key])
        narrow = arrays.narrow(arrays.format_of(self.dtype))
        current_trace().has_narrow_arithmetic |= arrays.format_of(self.dtype) not in (None, "f64")
        node = formulas.added_at(self.node, places, node_of(terms), narrow)
        np.add.at(self.values, key, values_in(terms))
        self._memory.write(self._layout(), graph.rounded(node, narrow))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        targets = kwargs.pop("out", ())
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if name == "add.at" and isinstance(args[0], Array):
            return args[0]._add_at(decided_in(args[1], "an index"), args[2])
        if method == "at":
            refuse(f"numpy.{name}", UNKNOWN if isinstance(args[0], Array) else PLAIN)
        if method in ("reduce", "accumulate"):
            kwargs.setdefault("axis", 0)
        result = applied(name, getattr(ufunc, method), args, kwargs)
        if targets and method in ("reduce", "accumulate"):
            _require_room(name, result, targets[0])
        # Like numpy's, a scalar never changes.
        return (
            _stored(result, targets[0])
            if targets and not isinstance(targets[0], Scalar)
            else result
        )

    def __array_function__(
        self, func: Any, types: object, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        name, kwargs = func.__name__, dict(kwargs)
        name = f"linalg.{name}" if "linalg" in func.__module__ else name
        if name in SPECIAL:
            return SPECIAL[name](func, args, kwargs)
        if name == "linalg.solve":
            refuse(f"numpy.{name}", SOLVES)
        if name == "imag":
            return self.imag
        if not args:
            refuse(f"numpy.{name} with only keywords", UNKNOWN)
        if name == "copyto" and len(args) == 2 and not kwargs:
            _stored(args[1], args[0])
            return None
        if name == "fill_diagonal" and len(args) == 2:
            return args[0].__setitem__((np.arange(min(args[0].shape)),) * args[0].ndim, args[1])
        if name in OF_SHAPES:
            return func(*values_in(args), **kwargs)
        if name in LIKE:
            return buffer(name, func(*values_in(args), **values_in(kwargs)), args, kwargs)
        if name == "astype":
            return args[0].astype(*args[1:], **kwargs)
        target = kwargs.pop("out", None)
        result = _moved(func, args, kwargs) if name in MOVES else applied(name, func, args, kwargs)
        if target is not None and name not in MOVES:
            _require_room(name, result, target)
        return result if target is None else _stored(result, target)


class Scalar(Array):
    """One of numpy's scalars."""


def values_in(tree: Any) -> Any:
    def values(x: Any) -> Any:
        return x.values[()] if isinstance(x, Scalar) else x.values if isinstance(x, Array) else x

    return trees.mapped(values, tree)


def decided_in(tree: Any, operation: str) -> Any:
    return trees.mapped(lambda x: x.decided(operation) if isinstance(x, Array) else x, tree)


def node_of(x: Any) -> Node:
    if isinstance(x, Array):
        return x.node
    if isinstance(x, int | float):
        return graph.as_node(x)
    if isinstance(x, list | tuple) and any(isinstance(own, Array) for own in trees.leaves(x)):
        return node_of(stacked(x))
    node: Node = Array.holding(np.asarray(x)).node
    return node


def stacked(x: Any) -> Any:
    """Nested lists of arrays, as one."""
    return np.stack([stacked(own) for own in x]) if isinstance(x, list | tuple) else x


def _cast(x: Any, dtype: np.dtype[Any]) -> Node:
    if getattr(x, "dtype", None) == dtype:
        return node_of(x)
    if any(isinstance(own, Array) for own in trees.leaves(x)):
        return node_of(stacked(x).astype(dtype))
    if format := arrays.format_of(dtype):
        return converted(node_of(x), format)
    return node_of(np.asarray(x).astype(dtype))


def _require_room(name: str, result: Any, target: Any) -> None:
    """numpy may keep the steps of an operation in its target. A mean of f16 sums in f32."""
    if not np.can_cast(result.dtype, target.dtype) or (name, target.dtype) == ("mean", np.float16):
        refuse(f"numpy.{name}", "with a narrower out= has no rule in errbound; assign its result")


def _stored(result: Any, target: Any) -> Any:
    if not isinstance(target, Array):
        refuse("writing to a plain ndarray", PLAIN)
    target[...] = result
    return target


def buffer(
    name: str, values: NDArray[Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Array:
    if arrays.format_of(values.dtype) and name.startswith("empty"):
        values[...] = np.nan
    own: Array = Array.holding(values)
    if name.startswith("full") and arrays.format_of(values.dtype):
        own[...] = args[1] if len(args) > 1 else kwargs["fill_value"]
    return own


def laid_out_like(values: Any, dtype: type) -> NDArray[Any]:
    """In the same order in memory, and with gaps if they have any: order="A" asks for both."""
    if np.asarray(values).flags.forc:
        return np.empty_like(values, dtype)
    return np.empty_like(values, [("own", dtype), ("gap", dtype)])["own"]


def _moved(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name, source = func.__name__, args[0]
    sources = args[: MOVES[name]]
    if (
        name == "take_along_axis"
        and isinstance(args[1], Array)
        and not current_trace().is_decided(args[1].node)
    ):
        axis = args[2] if len(args) > 2 else kwargs.get("axis", -1)
        return Array.holding(
            func(*values_in(args), **kwargs), ordering.gather(node_of(source), axis, args[1].node)
        )
    rest, kwargs = decided_in((args[len(sources) :], kwargs), f"numpy.{name}")
    mode = (rest[1:] or [kwargs.get("mode", "constant")])[0] if name == "pad" else "edge"
    if (
        mode not in ("constant", "edge", "reflect", "symmetric", "wrap")
        or kwargs.get("reflect_type") == "odd"
    ):
        refuse(f"numpy.pad with the mode {mode}", UNKNOWN)
    result = func(*values_in(sources), *rest, **kwargs)
    if any(result is x for x in rest):
        refuse(f"numpy.{name} with these arguments", "has no rule in errbound; write out=")
    if isinstance(source, Array) and len(sources) == 1:
        views = trees.mapped(source.view_of, result)
        if len(trees.leaves(views)) == len(trees.leaves(result)):
            return views
    numbering, dtype = Numbering(), kwargs.pop("dtype", None)

    def numbered(x: Any) -> Any:
        if isinstance(x, list | tuple):
            return type(x)(map(numbered, x))
        numbers = laid_out_like(values_in(x), float)
        numbers[...] = numbering.numbers(node_of(x) if dtype is None else _cast(x, result.dtype))
        return numbers

    numbers = numbered(tuple(sources))
    if "constant_values" in kwargs:
        kwargs["constant_values"] = numbering.numbers(
            _cast(kwargs["constant_values"], result.dtype)
        )
    moved = iter(trees.leaves(func(*numbers, *rest, **kwargs)))
    return trees.mapped(
        lambda values: Array.holding(values, numbering.moved(np.asarray(next(moved)))), result
    )


def applied(name: str, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    operands = trees.leaves([args, kwargs])
    if any(map(sparse.is_scipys, operands)):
        refuse("this sparse matrix", NO_INPUT)
    values = func(*values_in(args), **values_in(kwargs))
    kinds = [np.asarray(x).dtype for x in trees.leaves(values)]
    if any(kind.kind == "c" for kind in kinds):
        refuse(f"numpy.{name}", COMPLEX)
    format = arrays.format_of(kinds[0]) if kinds else None
    if kinds and format is None:
        has_ties = (
            name == "argsort" and args[0].dtype.kind == "f" and kwargs.get("kind") != "stable"
        )
        are_data = not has_ties and all(x.is_data for x in operands if isinstance(x, Array))
        serves = numpy_rules.serves_integers(name, kinds[0], len(args))
        if are_data or not serves or not has_exact_integers([values, *values_in(operands)]):
            decided_in(operands, f"numpy.{name}")
            return trees.mapped(lambda x: Array.holding(x) if hasattr(x, "dtype") else x, values)
    if name not in numpy_rules.RULES:
        refuse(f"numpy.{name}", UNKNOWN)
    current_trace().has_narrow_arithmetic |= (
        format not in (None, "f64") and name not in numpy_rules.CHOICES
    )
    narrow = arrays.narrow(format)

    def as_operand(x: Any) -> Any:
        if not isinstance(x, Array | np.ndarray | np.generic):
            return x
        # Only dtype= makes the result narrower than an operand, and numpy then casts first.
        is_cast = numpy_rules.computes_in(name, format) and not np.can_cast(x.dtype, kinds[0])
        return _cast(x, kinds[0]) if is_cast else node_of(x)

    node = numpy_rules.apply(name, narrow, as_operand, args, kwargs)
    return Array.holding(values, converted(node, narrow) if narrow else node)
