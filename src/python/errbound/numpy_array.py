"""An array that notes what numpy does to it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrays, graph, numpy_rules, ordering, trace, trees
from ._core import Error
from .graph import Node
from .memory import Layout, Memory, Numbering
from .trace import ESCAPES, UNDECIDED, UNKNOWN, Trace, converted, refuse

MOVES = set(
    "reshape ravel transpose matrix_transpose swapaxes moveaxis rollaxis squeeze expand_dims flip "
    "fliplr flipud rot90 roll broadcast_to atleast_1d atleast_2d "
    "atleast_3d split array_split hsplit "
    "vsplit unstack concatenate stack hstack vstack dstack column_stack tile repeat take "
    "take_along_axis tril triu diag diagonal diagflat delete copy sliding_window_view pad".split()
)
"""They move the elements of their first argument."""
OF_SHAPES = set("shape ndim size result_type iscomplexobj isrealobj can_cast".split())
LIKE = set("zeros_like ones_like empty_like full_like".split())
METHODS = set(
    "sum mean prod max min var std cumsum cumprod argmax argmin "
    "argsort any all clip round dot ravel "
    "squeeze swapaxes repeat take diagonal trace nonzero".split()
)


def _trace() -> Trace:
    if (own := trace.current.get()) is None:
        raise Error("this array belongs to an analysis that has ended")
    return own


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    """It is no ndarray, so numpy cannot turn it into one unnoticed."""

    def __init__(self, values: NDArray[Any], buffer: NDArray[Any], memory: Memory) -> None:
        self.values, self._buffer, self._memory = values, buffer, memory

    @staticmethod
    def holding(values: Any, node: Node | None = None) -> Array:
        """Without a node, the values are data."""
        own = np.asarray(values).copy()
        if node is None:
            node = graph.data(arrays.values_of(own).copy(), arrays.format_of(own.dtype))
        node = (
            graph.reshape(node, own.shape)
            if node.size == own.size
            else graph.broadcast(node, own.shape)
        )
        return Array(own, own, Memory(Layout(own.shape, graph.strides_of(own.shape)), node))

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
        if not _trace().is_decided(self.node):
            refuse(operation, UNDECIDED)
        return self.values

    shape = property(lambda self: self.values.shape)
    ndim = property(lambda self: self.values.ndim)
    size = property(lambda self: self.values.size)
    dtype = property(lambda self: self.values.dtype)
    itemsize = property(lambda self: self.values.itemsize)
    T = property(np.transpose)
    mT = property(lambda self: np.swapaxes(self, -1, -2))
    real = property(lambda self: self)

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

    def copy(self, order: str = "C") -> Array:
        return Array.holding(self.values, self.node)

    def flatten(self) -> Any:
        return np.ravel(self.copy())

    def fill(self, value: Any) -> None:
        self[...] = value

    def astype(self, dtype: Any, copy: bool = True) -> Array:
        values = self.values.astype(dtype)
        if values.dtype == self.dtype:
            return self.copy() if copy else self
        return Array.holding(values, _cast(self, values.dtype))

    def item(self) -> Any:
        return self.values.item() if _trace().is_decided(self.node) else self.reshape(())

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if arrays.format_of(self.dtype):
            refuse("a plain ndarray", f"{ESCAPES}; make a buffer with np.zeros or np.zeros_like")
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

    def __getitem__(self, key: Any) -> Array:
        key = _decided(key, "an index")
        values = self.values[key]
        if np.ndim(values) == 0:  # numpy copies one element.
            parts = key if isinstance(key, tuple) else (key,)
            view = (
                self.view_of(self.values[(*parts, ...)])
                if all(x is not ... for x in parts)
                else None
            )
            if view is not None:
                return view.copy()
        if (view := self.view_of(values)) is not None:
            return view
        numbering = Numbering()
        return Array.holding(values, numbering.moved(np.asarray(numbering.numbers(self.node)[key])))

    def __setitem__(self, key: Any, value: Any) -> None:
        node = _cast(value, self.dtype)
        if isinstance(key, Array) and key.dtype == bool and node.size == 1:
            self.values[key.values] = _values(value)
            condition = graph.reshape(key.node, key.shape + (1,) * (self.ndim - key.ndim))
            return self._memory.write(
                self._layout(), graph.where(condition, graph.reshape(node, ()), self.node)
            )
        key = _decided(key, "an index")
        self.values[key] = _values(value)
        parts = key if isinstance(key, tuple) else (key,)
        if (
            view := self.view_of(
                self.values[parts if any(x is ... for x in parts) else (*parts, ...)]
            )
        ) is not None:
            node = graph.reshape(node, node.shape[max(node.ndim - view.ndim, 0) :])
            return self._memory.write(view._layout(), graph.broadcast(node, view.shape))
        numbering = Numbering()
        numbers = numbering.numbers(self.node)
        numbers[key] = numbering.numbers(node)
        self._memory.write(self._layout(), numbering.moved(numbers))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        targets = kwargs.pop("out", ())
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if method in ("reduce", "accumulate"):
            kwargs.setdefault("axis", 0)
        result = _apply(name, getattr(ufunc, method), args, kwargs)
        return _stored(result, targets[0]) if targets else result

    def __array_function__(
        self, func: Any, types: object, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        name, kwargs = func.__name__, dict(kwargs)
        if name in OF_SHAPES:
            return func(*_values(args), **kwargs)
        if name in LIKE:
            return _buffer(name, func(*_values(args), **_values(kwargs)), args, kwargs)
        if name == "astype":
            return args[0].astype(*args[1:], **kwargs)
        if name in MOVES:
            return _moved(func, args, kwargs)
        target = kwargs.pop("out", None)
        result = _apply(name, func, args, kwargs)
        return result if target is None else _stored(result, target)


def _values(tree: Any) -> Any:
    return trees.mapped(lambda x: x.values if isinstance(x, Array) else x, tree)


def _decided(tree: Any, operation: str) -> Any:
    return trees.mapped(lambda x: x.decided(operation) if isinstance(x, Array) else x, tree)


def _node(x: Any) -> Node:
    if isinstance(x, Array):
        return x.node
    if isinstance(x, int | float):
        return graph.as_node(x)
    if isinstance(x, list | tuple) and any(isinstance(own, Array) for own in trees.leaves(x)):
        return _node(_array(x))
    return Array.holding(x).node


def _array(x: Any) -> Any:
    """Nested lists of arrays, as one."""
    return np.stack([_array(own) for own in x]) if isinstance(x, list | tuple) else x


def _cast(x: Any, dtype: np.dtype[Any]) -> Node:
    node, format = _node(x), arrays.format_of(dtype)
    if getattr(x, "dtype", None) == dtype:
        return node
    return (
        graph.rounded(node, format)
        if format == "f32"
        else converted(node, format, dtype.kind == "b")
    )


def _stored(result: Any, target: Any) -> Any:
    """`total += x` on a plain array gives the name a new array."""
    if not isinstance(target, Array):
        if target.base is not None:
            refuse("a plain ndarray", f"{ESCAPES}; make a buffer with np.zeros or np.zeros_like")
        target = Array.holding(target)
    target[...] = result
    return target


def _buffer(
    name: str, values: NDArray[Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Array:
    if arrays.format_of(values.dtype) and name.startswith("empty"):
        values[...] = np.nan
    own = Array.holding(values)
    if name.startswith("full"):
        own[...] = args[1] if len(args) > 1 else kwargs["fill_value"]
    return own


def _moved(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name, source = func.__name__, args[0]
    if (
        name == "take_along_axis"
        and isinstance(args[1], Array)
        and not _trace().is_decided(args[1].node)
    ):
        axis = args[2] if len(args) > 2 else kwargs.get("axis", -1)
        return Array.holding(
            func(*_values(args), **kwargs), ordering.gather(_node(source), axis, args[1].node)
        )
    rest, kwargs = _decided((args[1:], kwargs), f"numpy.{name}")
    mode = (rest[1:] or [kwargs.get("mode", "constant")])[0] if name == "pad" else "edge"
    if (
        mode not in ("constant", "edge", "reflect", "symmetric", "wrap")
        or kwargs.get("reflect_type") == "odd"
    ):
        refuse(f"numpy.pad with the mode {mode}", UNKNOWN)
    result = func(_values(source), *rest, **kwargs)
    if isinstance(source, Array):
        views = trees.mapped(source.view_of, result)
        if len(trees.leaves(views)) == len(trees.leaves(result)):
            return views
    numbering = Numbering()
    numbers = (
        [numbering.numbers(_node(x)) for x in source]
        if isinstance(source, list | tuple)
        else numbering.numbers(_node(source))
    )
    if "constant_values" in kwargs:
        kwargs["constant_values"] = numbering.numbers(_node(kwargs["constant_values"]))
    kwargs.pop("dtype", None)
    moved = iter(trees.leaves(func(numbers, *rest, **kwargs)))
    return trees.mapped(
        lambda values: Array.holding(values, numbering.moved(np.asarray(next(moved)))), result
    )


def _apply(name: str, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    values = func(*_values(args), **_values(kwargs))
    kinds = [np.asarray(x).dtype for x in trees.leaves(values)]
    if any(kind.kind == "c" for kind in kinds):
        refuse(f"numpy.{name} on complex numbers", UNKNOWN)
    format = arrays.format_of(kinds[0]) if kinds else None
    if kinds and format is None and not numpy_rules.serves_integers(name, kinds[0], len(args)):
        _decided((args, kwargs), f"numpy.{name}")
        return values
    if name not in numpy_rules.RULES:
        refuse(f"numpy.{name}", UNKNOWN)
    _trace().has_narrow_arithmetic |= (
        format not in (None, "f64") and name not in numpy_rules.CHOICES
    )
    narrow = arrays.narrow(format)
    node = numpy_rules.apply(
        name,
        narrow,
        lambda x: _node(x) if isinstance(x, Array | np.ndarray | np.generic) else x,
        args,
        kwargs,
    )
    return Array.holding(values, converted(node, narrow) if narrow else node)


def _made(name: str, *args: Any, **kwargs: Any) -> Any:
    values = getattr(np, name)(*_values(args), **_values(kwargs))
    return _buffer(name, values, args, kwargs) if arrays.format_of(values.dtype) else values


def _converted(name: str, x: Any, dtype: Any = None, **kwargs: Any) -> Any:
    if not any(isinstance(leaf, Array) for leaf in trees.leaves(x)):
        return getattr(np, name)(x, dtype, **kwargs)
    x = _array(x)
    return x.astype(dtype or x.dtype, copy=name == "array")


CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_made, name) for name in ("zeros", "ones", "empty", "full")},
    **{
        name: functools.partial(_converted, name)
        for name in ("array", "asarray", "asanyarray", "ascontiguousarray")
    },
}
