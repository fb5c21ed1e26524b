"""Tuples, lists, mappings and dataclasses of arrays."""

import copy
import dataclasses
import operator
from collections import UserDict
from collections.abc import Callable, Mapping
from typing import Any


def _fields(x: Any) -> dict[str, Any]:
    is_record = dataclasses.is_dataclass(x) and not isinstance(x, type) and not callable(x)
    return {own.name: getattr(x, own.name) for own in dataclasses.fields(x)} if is_record else {}


def _is_leaf(x: Any) -> bool:
    """SciPy's DOK matrix is a dict."""
    return hasattr(type(x), "tocsr")


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    """The same containers, with each leaf changed."""
    if isinstance(tree, Mapping) and not _is_leaf(tree):
        is_known = isinstance(tree, dict | UserDict)
        # A copy of another mapping may be frozen, or may share its contents with the user's.
        other: Any = copy.copy(tree) if is_known else {}
        for key, value in tree.items():
            other[key] = mapped(change, value)
        is_same = not is_known and all(map(operator.is_, leaves(other), leaves(tree)))
        return tree if is_same else other
    if isinstance(tree, tuple | list):
        values = [mapped(change, value) for value in tree]
        return type(tree)(*values) if hasattr(tree, "_fields") else type(tree)(values)
    if fields := _fields(tree):
        other = copy.copy(tree)
        for name, value in fields.items():
            object.__setattr__(other, name, mapped(change, value))
        return other
    return change(tree)


def leaves(tree: Any) -> list[Any]:
    return list(named(tree).values())


def named(tree: Any, name: str = "") -> dict[str, Any]:
    """The leaves but None, named as the library names outputs: result, or out0, out1 and so on."""
    if not isinstance(tree, Mapping):
        tree = _fields(tree) or tree
    if isinstance(tree, Mapping) and not _is_leaf(tree):
        parts = {f"{name}.{key}" if name else str(key): value for key, value in tree.items()}
    elif isinstance(tree, tuple | list):
        parts = {f"{name}.{i}" if name else f"out{i}": value for i, value in enumerate(tree)}
    else:
        return {} if tree is None else {name or "result": tree}
    return {key: leaf for path, part in parts.items() for key, leaf in named(part, path).items()}
