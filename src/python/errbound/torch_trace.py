"""Runs a PyTorch reference as it is, and leaves the user's tensors and modules as they were."""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from . import aten_attention, graph, trees
from ._core import Error
from .declaration import Options, Platform
from .torch_dispatch import Dispatch
from .torch_operation import tensors_in, with_tensors
from .trace import ESCAPES, UNDECIDED, Trace, Traced, refuse

PROFILES = {
    "cpu": "simd",
    "cuda": "hip" if torch.version.hip else "cuda",
    "mps": "metal",
    "xpu": "opencl",
}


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
    )


@contextlib.contextmanager
def _unwatched() -> Iterator[None]:
    with torch._C.DisableTorchFunction(), _disable_current_modes(), torch.no_grad():
        yield


class Functions(TorchFunctionMode):
    """Sees the calls that pass by the dispatcher, or that PyTorch splits before it."""

    def __init__(self, dispatch: Dispatch, undo: contextlib.ExitStack) -> None:
        super().__init__()
        self._dispatch = dispatch
        self._undo = undo

    def __torch_function__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in (
            "tolist",
            "numpy",
            "__array__",
            "__dlpack__",
            "data_ptr",
            "__repr__",
            "__format__",
        ):
            return self._read(name, func, args, kwargs)
        if (
            name == "item"
            and args[0].is_floating_point()
            and args[0].numel() == 1
            and not self._is_decided(args)
        ):
            return args[0].reshape(()).double()  # It meets tensors as a Python number does.
        if name in ("tensor", "as_tensor", "asarray", "new_tensor"):
            lists = [x for x in args if isinstance(x, list | tuple)]
            if not self._is_decided(lists):
                refuse(f"torch.{name} of a list", f"{UNDECIDED}, or use torch.stack")
        if name == "backward":
            self._keep_gradients(args[0])
        result = func(*args, **kwargs)
        if name == "scaled_dot_product_attention":
            self._as_attention(result, args, kwargs)
        return result

    def _is_decided(self, tree: Any) -> bool:
        with _unwatched():
            return self._dispatch.buffers.are_decided(tree)

    def _read(self, name: str, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if name not in ("__repr__", "__format__"):
            if args[0].is_floating_point() or name in ("__dlpack__", "data_ptr"):
                refuse(f"Tensor.{name}", ESCAPES)
            if not self._is_decided(args[0]):
                refuse(f"Tensor.{name}", UNDECIDED)
        with _unwatched():
            return func(self._dispatch.buffers.real(args[0]).clone(), *args[1:], **kwargs)

    def _keep_gradients(self, roots: Any) -> None:
        waiting = [x.grad_fn for x in tensors_in(roots) if x.grad_fn]
        seen = set(waiting)
        while waiting:
            step = waiting.pop()
            if (leaf := getattr(step, "variable", None)) is not None:
                self._undo.callback(setattr, leaf, "grad", leaf.grad)
                with _unwatched():
                    leaf.grad = None if leaf.grad is None else leaf.grad.data
            earlier = {own for own, _ in step.next_functions if own} - seen
            seen |= earlier
            waiting += earlier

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


class TorchTrace(Trace):
    def __init__(self, platform: Platform, options: Options) -> None:
        super().__init__(platform, options)
        self._dispatch = Dispatch(self)

    def call(self, reference: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        if any(isinstance(x, np.ndarray) and x.dtype.kind == "f" for x in trees.leaves(inputs)):
            raise Error("the inputs of a PyTorch reference must be tensors; use torch.from_numpy")
        # New leaves on the same memory, so that shapes, versions and gradients stay the user's.
        aliases = {id(x): x.data.requires_grad_(x.requires_grad) for x in tensors_in(inputs)}
        inputs = with_tensors(lambda x: aliases[id(x)], inputs)
        with contextlib.ExitStack() as undo:
            self._watch_modules(getattr(reference, "__self__", reference), undo)
            with Functions(self._dispatch, undo), self._dispatch:
                return reference(*inputs)

    def _watch_modules(self, root: object, undo: contextlib.ExitStack) -> None:
        thread = threading.get_ident()
        names: dict[nn.Module, str] = {}

        def restore(module: nn.Module, state: dict[str, Any], contents: dict[str, Any]) -> None:
            vars(module).clear()
            vars(module).update(state)
            for key, content in contents.items():
                state[key].clear()
                state[key].update(content) if isinstance(content, dict) else state[key].extend(
                    content
                )

        def note(outermost: nn.Module, inputs: object = None) -> None:
            if outermost in names or threading.get_ident() != thread:
                return
            for name, module in outermost.named_modules():
                if names.setdefault(module, name) is name:
                    state = dict(vars(module))
                    contents = {
                        key: copy.copy(x) for key, x in state.items() if isinstance(x, dict | list)
                    }
                    undo.callback(restore, module, state, contents)
            if any(map(nn.parameter.is_lazy, outermost.parameters())):
                raise Error("the reference has a lazy module; call it once before errbound does")

        def cut(module: nn.Module, inputs: object, output: Any) -> Any:
            return self.cut(names[module], output) if threading.get_ident() == thread else None

        if isinstance(root, nn.Module):
            note(root)
        undo.enter_context(nn.modules.module.register_module_forward_pre_hook(note))
        if self.options.get("intermediates"):
            undo.enter_context(nn.modules.module.register_module_forward_hook(cut))

    def traced(self, name: str, value: Any) -> Traced:
        if not isinstance(value, Tensor | int | float):
            raise Error(
                f"the reference's {name} is a {type(value).__name__}, and no "
                "tensor. Give it its arrays as inputs"
            )
        with _unwatched():
            if not isinstance(value, Tensor):
                value = torch.tensor(
                    value, dtype=torch.float64 if isinstance(value, float) else None
                )
            buffers = self._dispatch.buffers
            return Traced(buffers.read(value), buffers.lent(value).detach())

    def replaced(self, value: Any, given: Any) -> Any:
        own = value.clone()
        with torch.no_grad():
            return own.copy_(torch.as_tensor(given))
