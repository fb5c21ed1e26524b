"""Runs a PyTorch reference as it is, and leaves the user's tensors and modules as they were."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from . import arrays, aten_attention, contraction, graph, trees
from ._core import Error
from .declaration import Options, Platform
from .torch_dispatch import PROFILES, Dispatch
from .torch_operation import has_fractions, tensors_in, with_tensors
from .torch_state import UsersState
from .trace import ESCAPES, SOLVES, UNDECIDED, UNKNOWN, Trace, Traced, refuse

SOLVERS = (
    "linalg_solve linalg_solve_ex linalg_solve_triangular linalg_lu_solve cholesky_solve".split()
)
READERS = "tolist numpy __array__ __dlpack__ data_ptr __repr__ __format__".split()
"""These hand a tensor's values to Python."""


def platform_of(values: Sequence[Any]) -> Platform:
    """That of the result's device. A result on the host may be a copy from the inputs' device."""
    devices = [x.device.type for x in values if isinstance(x, Tensor)]
    device = next((own for own in devices if own != "cpu"), "cpu")
    if device != "cuda":
        return Platform(PROFILES.get(device, "portable"))
    products = torch.backends.cuda.matmul
    flags = {
        "f16": products.allow_fp16_reduced_precision_reduction,
        "bf16": products.allow_bf16_reduced_precision_reduction,
    }
    return Platform(
        PROFILES[device],
        products.fp32_precision == "tf32",
        torch.backends.cudnn.conv.fp32_precision == "tf32",  # type: ignore[attr-defined]
        frozenset(format for format, is_allowed in flags.items() if is_allowed),
        stores_scans=True,
    )


@contextlib.contextmanager
def _unwatched() -> Iterator[None]:
    with torch._C.DisableTorchFunction(), _disable_current_modes(), torch.no_grad():
        yield


class Number(Tensor):
    """What `.item()` gives if rounding could change it. Like a Python number, it never changes."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]


def _on_numbers(name: str) -> Callable[..., Any]:
    def method(self: Tensor, *other: Any) -> Any:
        result = getattr(Tensor, name)(self, *other)
        is_number = all(isinstance(x, int | float | Number) for x in other)
        return result.as_subclass(Number) if is_number else result

    return method


for _name in "add", "sub", "mul", "truediv", "pow":
    for _method, _does in ("", ""), ("r", "r"), ("i", ""):
        setattr(Number, f"__{_method}{_name}__", _on_numbers(f"__{_does}{_name}__"))


class Functions(TorchFunctionMode):
    """Sees the calls that pass by the dispatcher, or that PyTorch splits before it."""

    def __init__(self, dispatch: Dispatch, state: UsersState) -> None:
        super().__init__()
        self._dispatch = dispatch
        self._state = state

    def __torch_function__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        tensors = tensors_in([args, kwargs])
        if any(map(torch._C._functorch.is_functorch_wrapped_tensor, tensors)):
            return func(*args, **kwargs)
        with _unwatched():
            for x in filter(self._dispatch.buffers.is_users, tensors):
                self._state.note_tensor(x)
        if name in READERS:
            return self._read(name, func, args, kwargs)
        if name in SOLVERS:
            refuse(f"torch.{name.replace('linalg_', 'linalg.')}", SOLVES)
        if name in ("apply_", "map_", "map2_"):
            refuse(f"Tensor.{name}", UNKNOWN)
        if name in ("item", "__float__") and args[0].numel() == 1 and not self._is_decided(args):
            if name != "item" or not args[0].is_floating_point():
                refuse(f"Tensor.{name}", UNDECIDED)
            return args[0].reshape(()).to(torch.float64, copy=True).as_subclass(Number)
        if name in ("tensor", "as_tensor", "asarray", "new_tensor", "new"):
            lists = [x for x in (*args, *kwargs.values()) if isinstance(x, list | tuple)]
            if not self._is_decided(lists):
                refuse(f"torch.{name} of a list", f"{UNDECIDED}, or use torch.stack")
        if name in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
            # Then PyTorch takes the layer step by step.
            with (
                torch.backends.mkldnn.flags(False, allow_tf32=None),
                torch.backends.cudnn.flags(False),
            ):
                return func(*args, **kwargs)
        is_linear = name in ("linear", "multi_head_attention_forward")
        if is_linear and self._dispatch.trace.options.get("partials") is not None:
            # Only then does PyTorch take the bias into the product.
            dense = {id(x): x.contiguous() for x in tensors if x.layout == torch.strided}
            args, kwargs = with_tensors(lambda x: dense.get(id(x), x), (args, kwargs))
        others = [x for x in tensors if x.is_floating_point() and not isinstance(x, Number)]
        if others and len(others) < len(tensors) and not any(x.ndim for x in others):
            # A Python number takes the type of a tensor, even of one without axes.
            dtype = functools.reduce(torch.promote_types, (x.dtype for x in others))
            args, kwargs = with_tensors(
                lambda x: x.to(dtype) if isinstance(x, Number) else x, (args, kwargs)
            )
        result = func(*args, **kwargs)
        if name == "einsum":
            ranks = [x.ndim for x in tensors]
            contraction.require_clear_blocks(*contraction.letters_of(args[0], ranks))
        if name == "tensordot" and tensors[0].ndim + tensors[1].ndim - result.ndim != 2:
            contraction.refuse_blocks(name)
        if name == "scaled_dot_product_attention":
            self._as_attention(result, args, kwargs)
        return result

    def _is_decided(self, tree: Any) -> bool:
        with _unwatched():
            return self._dispatch.buffers.are_decided(tree)

    def _read(self, name: str, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if name not in ("__repr__", "__format__"):
            if has_fractions(args[0]) or name in ("__dlpack__", "data_ptr"):
                refuse(f"Tensor.{name}", ESCAPES)
            if not self._is_decided(args[0]):
                refuse(f"Tensor.{name}", UNDECIDED)
        with _unwatched():
            return func(self._dispatch.buffers.real(args[0]).clone(), *args[1:], **kwargs)

    def _as_attention(self, result: Tensor, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """It is the whole family, even where PyTorch falls back on separate products."""
        names = "query key value attn_mask dropout_p is_causal".split()
        given = dict(zip(names, args, strict=False)) | dict(kwargs)
        if result.numel() == 0 or given["query"].dtype != result.dtype:
            return
        with _unwatched():
            nodes = with_tensors(self._dispatch.buffers.read, given)
            if (mask := given.get("attn_mask")) is not None and mask.dtype == torch.bool:
                nodes["attn_mask"] = graph.where(nodes["attn_mask"], 0, -np.inf)
            self._dispatch.bind(result, aten_attention.forward(nodes))


def _alias(x: Any) -> Any:
    """A new leaf on the same memory, so that no graph of the user's is extended or freed."""
    if not isinstance(x, Tensor) or (x.is_leaf and x.requires_grad):
        return x.copy() if isinstance(x, np.ndarray) else x
    own = x.data.requires_grad_(x.requires_grad)
    vars(own).update(vars(x))
    return own


class TorchTrace(Trace):
    def __init__(self, platform: Platform, options: Options) -> None:
        super().__init__(platform, options)
        self._dispatch = Dispatch(self)

    def call(self, reference: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        if any(isinstance(x, np.ndarray) and x.dtype.kind in "fc" for x in trees.leaves(inputs)):
            raise Error("the inputs of a PyTorch reference must be tensors; use torch.from_numpy")
        aliases = {id(x): _alias(x) for x in trees.leaves(inputs)}
        for sample, node in self.ranges.items():
            self._dispatch.buffers.write(aliases[sample], node)
        inputs = trees.mapped(lambda x: aliases.get(id(x)), inputs)
        thread, hooks = threading.get_ident(), nn.modules.module
        with UsersState() as state:

            def note(module: nn.Module, inputs: object) -> None:
                if threading.get_ident() == thread:
                    state.note_module(module)

            def cut(module: nn.Module, inputs: object, output: Any) -> Any:
                return (
                    self.cut(state.names[module], output)
                    if threading.get_ident() == thread
                    else None
                )

            state.note_all(reference, inputs)
            state.enter_context(hooks.register_module_forward_pre_hook(note))
            if self.options.get("intermediates"):
                state.enter_context(hooks.register_module_forward_hook(cut))
            if "torch._dynamo" in sys.modules:
                # Or a compiled function would give up compiling for good.
                state.enter_context(torch.compiler.set_stance("force_eager"))
            with Functions(self._dispatch, state), self._dispatch:
                return reference(*inputs)

    def traced(self, name: str, value: Any) -> Traced:
        if not isinstance(value, Tensor | int | float):
            raise Error(
                f"the reference's {name} is a {type(value).__name__}. Make it return only tensors, "
                "and give it its arrays as inputs"
            )
        with _unwatched():
            if not isinstance(value, Tensor):
                value = torch.tensor(
                    value, dtype=torch.float64 if isinstance(value, float) else None
                )
            buffers = self._dispatch.buffers
            return Traced(buffers.read(value), arrays.as_pairs(buffers.lent(value).detach()))

    def replaced(self, value: Any, given: Any) -> Any:
        own = value.clone()
        with torch.no_grad():
            return own.copy_(torch.as_tensor(given))
