"""Tuples, lists and dicts of arrays."""

import copy
from collections.abc import Callable, Mapping
from typing import Any


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    """The same containers, with each leaf changed."""
    if isinstance(tree, dict):
        other = copy.copy(tree)
        for key, value in tree.items():
            other[key] = mapped(change, value)
        return other
    if isinstance(tree, tuple | list):
        values = [mapped(change, value) for value in tree]
        return type(tree)(*values) if hasattr(tree, "_fields") else type(tree)(values)
    return change(tree)


def leaves(tree: Any) -> list[Any]:
    return list(named(tree).values())


def named(tree: Any, name: str = "") -> dict[str, Any]:
    """The leaves but None, named as the library names outputs: result, or out0, out1 and so on."""
    if isinstance(tree, Mapping):
        parts = {f"{name}.{key}" if name else str(key): value for key, value in tree.items()}
    elif isinstance(tree, tuple | list):
        parts = {f"{name}.{i}" if name else f"out{i}": value for i, value in enumerate(tree)}
    else:
        return {} if tree is None else {name or "result": tree}
    return {key: leaf for path, part in parts.items() for key, leaf in named(part, path).items()}
