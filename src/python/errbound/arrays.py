"""The types of PyTorch and numpy, and their values as the library reads them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Error

FORMATS = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "float8_e4m3fnuz": "e4m3fnuz",
    "float8_e5m2fnuz": "e5m2fnuz",
    "float6_e2m3fn": "e2m3",
    "float6_e3m2fn": "e3m2",
    "float4_e2m1fn": "e2m1",
}


EXACT_INTEGERS = 2**24
"""Up to this size, every analysis holds whole numbers exactly."""


def is_tensor(x: object) -> bool:
    """A program that has not imported torch has no tensors."""
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor)


def is_array(x: object) -> bool:
    """Of any library. A type such as np.int32 has the attribute too."""
    return hasattr(x, "dtype") and not isinstance(x, type)


def type_name(dtype: object) -> str:
    if isinstance(dtype, np.dtype) or (isinstance(dtype, type) and issubclass(dtype, np.generic)):
        return np.dtype(dtype).name
    return str(dtype).removeprefix("torch.")


def format_of(dtype: object) -> str | None:
    """None for integers and bools."""
    name = type_name(dtype)
    if name not in FORMATS and not name.startswith(("int", "uint", "bool")):
        raise Error(f"errbound has no format for the type {name}")
    return FORMATS.get(name)


def declared_format(given: object) -> str:
    """A format's name, or a type of PyTorch or numpy."""
    return FORMATS.get(type_name(given), type_name(given))


def narrow(format: str | None) -> str | None:
    return None if format in ("f32", "f64") else format


def values_of(x: Any) -> NDArray[Any]:
    """On the host, and in a type that numpy has. They are copied only for that."""
    if not is_tensor(x):
        return np.asarray(x, np.float32 if narrow(format_of(x.dtype)) else None)
    if x.is_meta or x.is_nested or str(x.layout) != "torch.strided":
        raise Error("errbound cannot read a sparse, nested or meta tensor")
    x = x.detach().cpu()
    x = x.float() if narrow(format_of(x.dtype)) else x
    values: NDArray[Any] = x.contiguous().numpy(force=True)
    return values


def is_complex(x: object) -> bool:
    return type_name(getattr(x, "dtype", None)).startswith("complex")


def as_pairs(x: Any) -> Any:
    """A complex array gets a last axis of two, for its parts. Anything else stays as it is."""
    if not is_complex(x):
        return x
    if is_tensor(x):
        return sys.modules["torch"].view_as_real(x.detach().resolve_conj())
    return np.stack([x.real, x.imag], -1)


def largest_integer(x: Any) -> int:
    values = values_of(x)
    return max(-int(values.min(initial=0)), int(values.max(initial=0)))
