"""Changes the user's names for np.zeros, np.asarray and np.random, which no protocol sees.

numpy itself is left alone: its compiled code takes any result of np.empty for an ndarray.
"""

import contextlib
import functools
import sys
import sysconfig
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from . import trace

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_lock = threading.RLock()


class _Random:
    def __init__(self, own: object) -> None:
        self._own = own

    def __getattr__(self, name: str) -> Any:
        if trace.current.get() is not None:
            trace.refuse(f"numpy.random's {name}", trace.RANDOM)
        return getattr(self._own, name)


class _Numpy(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def _only_in_a_trace(own: Callable[..., Any], other: Callable[..., Any]) -> Callable[..., Any]:
    """Other threads see the same names."""
    return lambda *args, **kwargs: (other if trace.current.get() else own)(*args, **kwargs)


def _namespaces(reference: object) -> list[dict[str, Any]]:
    """Those of the reference, and of the modules that are not installed."""
    modules = [vars(x) for x in list(sys.modules.values()) if isinstance(x, types.ModuleType)]
    own = [x for x in modules if not str(x.get("__file__") or _INSTALLED[0]).startswith(_INSTALLED)]
    own.append(getattr(getattr(reference, "func", reference), "__globals__", {}))
    return [x for x in own if str(x.get("__name__")).partition(".")[0] not in trace.LIBRARIES]


@contextlib.contextmanager
def changed(
    reference: object, functions: Mapping[str, Callable[..., Any]], classes: Mapping[str, object]
) -> Iterator[None]:
    """A function's name is numpy's, or has its module before it. Only Python code calls those."""
    module = _Numpy("numpy")
    vars(module).update(classes, random=_Random(np.random))
    others = {id(getattr(np, name)): vars(module)[name] for name in ("random", *classes)}
    others[id(np)] = module
    homes = []

    def take_in(path: str, other: Callable[..., Any]) -> None:
        home, _, name = path.rpartition(".")
        if (own := getattr(sys.modules.get(home or "numpy"), name, None)) is not None:
            others[id(own)] = _only_in_a_trace(own, functools.partial(other, own))
            homes.append((vars(sys.modules[home] if home else module), name, own))

    def other_for(value: object) -> Any:
        is_random = type(value) in (np.random.Generator, np.random.RandomState)
        return _Random(value) if is_random else others.get(id(value))

    with _lock, contextlib.ExitStack() as undo:
        for path, other in functions.items():
            take_in(path, other)
        for names, name, own in homes:
            undo.callback(names.__setitem__, name, own)
            names[name] = others[id(own)]
        for names in _namespaces(reference):
            for name, value in list(names.items()):
                if (other := other_for(value)) is not None:
                    undo.callback(names.__setitem__, name, value)
                    names[name] = other
        for cell in getattr(reference, "__closure__", None) or ():
            with contextlib.suppress(ValueError):  # It may be empty.
                if (other := other_for(cell.cell_contents)) is not None:
                    undo.callback(setattr, cell, "cell_contents", cell.cell_contents)
                    cell.cell_contents = other
        yield
