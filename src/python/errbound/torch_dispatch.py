"""Carries out each ATen operation of a reference, and notes what its results stand for."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from . import (
    arrays,
    aten,
    aten_attention,
    aten_backward,
    aten_layers,
    graph,
    sparse,
    torch_complex,
    torch_moves,
)
from .aten_rules import EACH, RULES, Call
from .graph import Node
from .torch_memory import Buffers
from .torch_operation import Operation, has_fractions, tensors_in, with_tensors
from .trace import (
    RANDOM,
    SPARSE,
    UNDECIDED,
    UNKNOWN,
    Trace,
    converted,
    has_exact_integers,
    refuse,
    wraps_around,
)

PROFILES = {
    "cpu": "simd",
    "cuda": "hip" if torch.version.hip else "cuda",
    "mps": "metal",
    "xpu": "opencl",
}
RULE_MODULES = aten, aten_backward, aten_layers
"""Importing them fills the table."""
VIEWS = set("_unsafe_view unsafe_split unsafe_split_with_sizes _reshape_alias lift_fresh".split())
"""Besides those whose schema says so."""
UNWRITTEN = set("empty empty_like empty_strided empty_permuted new_empty new_empty_strided".split())
BLIND = set(
    "zeros zeros_like new_zeros zero ones ones_like new_ones eye _efficientzerotensor "
    "tril_indices triu_indices is_same_size _has_same_storage_numel _fused_sdp_choice "
    "_has_compatible_shallow_copy_type _assert_async _assert_tensor_metadata "
    "_assert_scalar".split()
)
"""These read no values, and give exact ones."""
FILLED = {"full": 1, "full_like": 1, "new_full": 2, "scalar_tensor": 0, "fill": 1}
"""The place of each one's value."""
FOR_INTEGERS = set(
    "lt le gt ge eq ne isnan isinf logical_not logical_and logical_or logical_xor where "
    "masked_fill any all max min amax amin argmax argmin clamp clamp_min clamp_max "
    "maximum minimum abs sign topk sort".split()
)
COUNTING = set("neg add sub rsub mul sum cumsum".split())
"""Those rules serve integers too, and these serve the types that do not wrap around."""
BATCH_NORMS = set(
    "native_batch_norm _native_batch_norm_legit cudnn_batch_norm miopen_batch_norm".split()
)
SPARSE_PRODUCTS = "mm mv addmm addmv _sparse_addmm".split()


class Dispatch(TorchDispatchMode):
    supports_higher_order_operators = True  # To refuse them by name.

    def __init__(self, trace: Trace) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.trace = trace
        self.buffers = Buffers(trace)
        self._outer: list[Operation] = []

    def __torch_dispatch__(
        self,
        func: OpOverload,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if not isinstance(func, OpOverload):
            refuse(str(func), UNKNOWN)
        with torch._C.DisableTorchFunction():
            return self._carry_out(Operation(func, args, kwargs or {}))

    def _carry_out(self, own: Operation) -> Any:
        if own.is_composite() and own.name != "_fused_rms_norm":
            with self:
                return own.overload._op_dk(
                    torch._C.DispatchKey.CompositeImplicitAutograd, *own.args, **own.kwargs
                )
        if own.is_random():
            refuse(str(own), RANDOM)
        for a in filter(sparse.is_torchs, own.tensors):
            self.buffers.freeze(a)
        if any(map(sparse.is_torchs, own.tensors)) and (
            own.overload._schema.is_mutable
            or not (own.overload.is_view or own.overload.namespace == "prim")
        ):
            return self._sparse_product(own)
        changes_view = torch.Tag.inplace_view in own.overload.tags and "resize" not in own.name
        if (
            own.overload.is_view
            or changes_view
            or own.name in VIEWS
            or own.overload.namespace in ("prim", "profiler")
        ):
            return own.overload(*own.args, **own.kwargs)
        if own.name.startswith("_foreach_"):
            return self._for_each(own)
        if own.name == "copy_":
            return self._copy(*own.args[:2])
        if own.name in BATCH_NORMS:
            return self._batch_norm(own)
        if own.overload._schema.is_mutable:
            return self._in_place(own)
        args, kwargs = with_tensors(self.buffers.real, (own.args, own.kwargs))
        result = own.overload(*args, **kwargs)
        for x in tensors_in(result):
            is_unwritten = own.name in UNWRITTEN and has_fractions(x)
            self.buffers.adopt(x.fill_(math.nan) if is_unwritten else x, is_unwritten)
        if own.name not in UNWRITTEN | BLIND:
            self.bind(result, self._translate(own, result))
        return result

    def bind(self, result: Any, nodes: Any) -> None:
        """Without nodes, the results are data."""
        if nodes is None:
            return
        nodes = (
            nodes
            if isinstance(nodes, dict)
            else dict(enumerate([nodes] if isinstance(nodes, Node) else nodes))
        )
        for place, x in enumerate(result if isinstance(result, tuple | list) else [result]):
            if not isinstance(x, Tensor) or x.numel() == 0:
                continue
            if (node := nodes.get(place)) is None:
                self.buffers.forget(x)
                continue
            node = node if x.is_complex() else graph.fitted(node, x.shape)
            format = arrays.narrow(arrays.format_of(x.dtype.to_real()))
            self.buffers.write(x, converted(node, format) if format else node)

    def _require_decided(self, own: Operation, tree: Any) -> None:
        if not self.buffers.are_decided(tree):
            refuse(str(own), UNDECIDED)

    def _translate(self, own: Operation, result: Any) -> Any:
        results = tensors_in(result)
        is_real = any(x.is_floating_point() for x in results)
        read = self.buffers.read
        if results and not any(x.numel() for x in results):
            return self._require_decided(own, [x for x in own.tensors if not has_fractions(x)])
        if any(x.is_complex() for x in (*own.tensors, *results)):
            if own.name in torch_complex.TRANSFORMS:
                self._call(own, [result.real])
            return torch_complex.translated(own, result, self.buffers)
        if own.name in FILLED:
            return self._filled(own.args[FILLED[own.name]], result)
        has_ties = own.name in ("topk", "sort") and is_real and not own.by_name.get("stable")
        if (
            (not is_real or own.name == "sort")
            and self.buffers.are_data(own.tensors)
            and not has_ties
        ):
            return None
        if not is_real and not has_exact_integers([*map(self.buffers.real, own.tensors), *results]):
            return self._require_decided(own, own.tensors)
        if own.name in ("_to_copy", "clone"):
            return self._cast(own.args[0], result)
        if own.name in ("arange", "linspace"):
            return self._range(own, result)
        if torch_moves.is_move(own.name):
            narrow = self._narrow(arrays.format_of(result.dtype))
            return torch_moves.Move(own, result, self.buffers, narrow).node()
        if own.name in aten_attention.FORWARD:
            self._call(own, results)
            return aten_attention.forward(with_tensors(read, own.by_name))
        if own.name in aten_attention.BACKWARD:
            return aten_attention.backward(
                self._call(own, results), with_tensors(read, own.by_name | {"logsumexp": None})
            )
        counts = own.name in COUNTING and results[0].dtype in (torch.int32, torch.int64)
        counts &= not any(map(has_fractions, own.tensors))  # dtype= would cut those first.
        if own.name in RULES and (is_real or counts or own.name in FOR_INTEGERS):
            return self._by_rule(own, results)
        if not is_real:
            return self._require_decided(own, own.tensors)
        return self._decomposed(own)

    def _call(self, own: Operation, results: Sequence[Tensor]) -> Call:
        reals = [x for x in results if x.is_floating_point()]
        operands = sorted(
            (x for x in own.tensors if x.is_floating_point()),
            key=lambda x: (x.ndim > 0, x.itemsize),
        )
        format = arrays.format_of((reals[:1] or operands[-1:] or results)[0].dtype)
        self.trace.has_narrow_arithmetic |= (
            bool(reals) and format != "f64" and own.name not in {*FOR_INTEGERS, "neg"}
        )
        platform, options = self.trace.platform, self.trace.options
        is_default = not options.get("profile")
        is_wide = arrays.declared_format(options.get("compute")) not in graph.HALVES
        self.trace.runs_on_platform &= (
            PROFILES.get(results[0].device.type) == self.trace.platform.profile
        )
        narrow = self._narrow(format)
        return Call(
            own.name,
            tuple(results[0].shape),
            format,
            narrow,
            results[0].device.type,
            self._outer[0].name if self._outer else "",
            all(
                x.is_contiguous() or (x.movedim(1, -1).is_contiguous() and x.ndim > 3)
                for x in operands
                if x.ndim > 1 and x.layout == torch.strided
            ),
            is_default and format in platform.split_formats,
            is_default and is_wide and platform.stores_scans,
        )

    def _narrow(self, format: str | None) -> str | None:
        """A decomposition widens to f32, but the real kernel may store each of its steps."""
        if format != "f32" or not self._outer:
            return format if format in graph.HALVES else None
        formats = (arrays.format_of(x.dtype) for x in self._outer[0].tensors)
        return next((own for own in formats if own in graph.HALVES), None)

    def _by_rule(self, own: Operation, results: Sequence[Tensor]) -> Any:
        call = self._call(own, results)
        args, kwargs = with_tensors(self.buffers.read, (own.args, own.kwargs))
        if own.name in EACH:
            args = [
                graph.rounded(x, call.narrow) if isinstance(x, Node | float | int) else x
                for x in args[:3]
            ]
            if own.name in ("add", "sub", "rsub") and len(args) == 3:
                args[2] = own.args[2]
        nodes = RULES[own.name](call, *args, **kwargs)
        self.trace.splits_sums |= call.has_split
        if isinstance(nodes, Node) and results[0].dtype == torch.float32:
            # A choice may take a constant, which is in f32 even if the analysis is not.
            return graph.rounded(
                nodes, call.narrow or ("f32" if own.name in FOR_INTEGERS else None)
            )
        return nodes

    def _decomposed(self, own: Operation) -> list[Node | None]:
        steps = getattr(own.overload, "impl_aten", None) or decomposition_table.get(own.overload)
        if steps is None or any(outer.overload is own.overload for outer in self._outer):
            refuse(str((self._outer or [own])[0]), UNKNOWN)
        self._outer.append(own)
        try:
            with self:
                result = steps(*own.args, **own.kwargs)
        finally:
            self._outer.pop()
        if result is NotImplemented:
            refuse(str(own), UNKNOWN)
        results = result if isinstance(result, tuple | list) else [result]
        return [self.buffers.read(x) if isinstance(x, Tensor) else None for x in results]

    def _filled(self, value: Any, result: Tensor) -> Node | None:
        if isinstance(value, Tensor):
            return self._cast(value, result)
        if not result.is_floating_point():
            return None
        stored = float(result[(0,) * result.ndim])
        return (
            None
            if stored == value or math.isnan(stored)
            else converted(graph.as_node(value), arrays.format_of(result.dtype))
        )

    def _cast(self, x: Tensor, result: Tensor) -> Node | None:
        format = arrays.format_of(result.dtype)
        if self.buffers.are_data(x):
            real = self.buffers.real(x)
            is_exact = not x.is_floating_point() and bool(
                (result.to(x.device, x.dtype) == real).all()
            )
            if is_exact or x.dtype == result.dtype or format is None:
                return None
        if wraps_around(self.buffers.real(x), result):
            if not x.is_floating_point() and self.buffers.are_decided(x):
                return None
            refuse(f"a cast to {result.dtype} beyond its range", UNKNOWN)
        node = self.buffers.read(x)
        widens = x.is_floating_point() and format == "f32" and x.itemsize < 4
        is_whole = not x.is_floating_point() and format is None and result.dtype != torch.bool
        if x.dtype == result.dtype or widens or is_whole:
            return node
        return converted(node, format, result.dtype == torch.bool)

    def _range(self, own: Operation, result: Tensor) -> Node | None:
        start, step = own.by_name.get("start", 0), own.by_name.get("step", 1)
        if isinstance(start, Tensor) or isinstance(own.by_name["end"], Tensor):
            refuse(f"{own} between tensors", UNKNOWN)
        if own.name == "linspace":
            step = (own.by_name["end"] - start) / max(len(result) - 1, 1)
        counts = np.arange(len(result))
        if np.array_equal(arrays.values_of(result), start + step * counts) and step == round(step):
            return None
        narrow = self._call(own, [result]).narrow

        # PyTorch counts from the start of each vector, or back from the end.
        def from_end(end: float, steps: Any) -> Node:
            terms = graph.as_node(end), graph.data(steps) * step
            first, second = (graph.loosened(term, 4, narrow) for term in terms)
            return first + second

        forwards = from_end(start, counts)
        return (
            graph.either(forwards, from_end(own.by_name["end"], -counts[::-1]))
            if own.name == "linspace"
            else forwards
        )

    def _copy(self, target: Tensor, source: Tensor) -> Tensor:
        if target.numel() == 0:
            return target
        if not isinstance(source, Tensor):
            source = torch.tensor(source)
        value = self.buffers.real(source).to(target.dtype)
        if source.is_complex() or target.is_complex():
            self._store(target, value, torch_complex.cast(source, value, self.buffers))
            return target
        node = self._cast(source, value)
        if node is None and not self.buffers.are_data(target):
            node = graph.data(arrays.values_of(value).copy(), arrays.format_of(value.dtype))
        self._store(target, value, node)
        return target

    def _store(self, target: Tensor, value: Tensor, node: Node | None) -> None:
        self.buffers.for_writing(target).copy_(value)
        if node is not None:
            self.buffers.write(target, node)

    def _in_place(self, own: Operation) -> Any:
        """The operation that gives new tensors, and then a copy."""
        schema = own.overload._schema
        written = [x.name for x in schema.arguments if x.alias_info and x.alias_info.is_write]
        targets = [own.by_name[name] for name in written]
        outs = {x.name for x in schema.arguments if x.is_out}
        packet = getattr(torch.ops.aten, own.name.removesuffix("_"), None)
        is_plain = own.overload.namespace == "aten" and (outs or own.name.endswith("_"))
        if own.name == "_index_put_impl_":
            packet, own.args = torch.ops.aten.index_put, own.args[:4]
        if (
            not is_plain
            or packet is None
            or "resize" in own.name
            or len(tensors_in(targets)) != len(targets)
        ):
            refuse(str(own), UNKNOWN)
        kwargs = {name: x for name, x in own.kwargs.items() if name not in outs}
        if outs and any(x.name == "dtype" and x.kwarg_only for x in schema.arguments):
            kwargs["dtype"] = targets[0].dtype  # A reduction computes in its target's type.
        with self:
            result = packet(*own.args, **kwargs)
        for target, value in zip(targets, tensors_in(result), strict=True):
            if outs and target.numel() == 0:
                target.resize_(value.shape)
            self._copy(target, value)
        return targets[0] if len(targets) == 1 else tuple(targets)

    def _sparse_product(self, own: Operation) -> Tensor:
        if own.name not in SPARSE_PRODUCTS or own.overload._schema.is_mutable:
            refuse(f"{own} of a sparse tensor", SPARSE)
        *start, a, x = own.tensors
        alpha, beta = (own.by_name.get(name, 1) for name in ("alpha", "beta"))
        if (
            any(map(sparse.is_torchs, (*start, x)))
            or x.dtype not in (torch.float32, torch.float64)
            or alpha != 1
            or beta not in (0, 1)
        ):
            refuse(f"this {own} of a sparse tensor", SPARSE)
        args = with_tensors(lambda t: t if t is a else self.buffers.real(t), own.args)
        result: Tensor = own.overload(*args, **own.kwargs)
        self.buffers.adopt(result)
        self._call(own, [result])
        addend = self.buffers.read(start[0]) if start and beta else None
        self.bind(result, sparse.Entries.of(a).times(self.buffers.read(x), addend))
        return result

    def _for_each(self, own: Operation) -> list[Any] | None:
        name = own.name.removeprefix("_foreach_")
        if name in ("addcmul", "addcmul_", "addcdiv", "addcdiv_") and len(own.args) == 4:
            own.kwargs = {"value": own.args[3]}
            own.args = own.args[:3]

        def part(x: Any, i: int) -> Any:
            return x[i] if isinstance(x, list | tuple) else x

        with self:
            results = [
                getattr(torch.ops.aten, name)(
                    *(part(x, i) for x in own.args),
                    **{key: part(x, i) for key, x in own.kwargs.items()},
                )
                for i in range(len(own.args[0]))
            ]
        return None if name.endswith("_") else results

    def _batch_norm(self, own: Operation) -> Any:
        """It updates the running statistics, though its schema may not say so."""
        names = "input weight bias running_mean running_var".split()
        operands = with_tensors(self.buffers.read, [own.by_name.get(name) for name in names])
        args = list(with_tensors(self.buffers.real, own.args))
        args[3:5] = with_tensors(Tensor.clone, args[3:5])
        result = own.overload(*args)
        nodes = aten_layers.batch_norm(self._call(own, result), *operands, *own.args[-3:])
        for x in result:
            self.buffers.adopt(x)
        self.bind(result, nodes)
        for place, name in (3, "mean"), (4, "variance"):
            if name in nodes:
                narrow = arrays.narrow(arrays.format_of(args[place].dtype))
                self._store(own.args[place], args[place], graph.rounded(nodes[name], narrow))
        return result
