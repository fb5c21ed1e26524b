"""What each tensor of a traced run holds, and the copies that spare the user's tensors."""

import weakref
from dataclasses import dataclass, field

import torch
from torch import Tensor

from . import arrays, graph, sparse
from .graph import Node
from .memory import Layout, Memory
from .torch_operation import tensors_in
from .trace import UNKNOWN, Trace, refuse


@dataclass
class _Buffer:
    memory: Memory | None = None
    """None while it holds data: inputs, and what is made of them without any rounding."""
    dtype: torch.dtype | None = None
    inputs: dict[tuple[Layout, torch.dtype], Node] = field(default_factory=dict)
    is_users: bool = True
    is_borrowed: bool = True
    """The user or a node reads its bytes, so a write must go to a copy."""
    copy: torch.UntypedStorage | None = None
    is_unwritten: bool = False
    is_sparse: bool = False
    """A sparse tensor reads its bytes, and would not see a copy."""


def layout_of(x: Tensor) -> Layout:
    return Layout(tuple(x.shape), x.stride(), int(x.storage_offset()))


def _on(storage: torch.UntypedStorage, dtype: torch.dtype, layout: Layout) -> Tensor:
    view = torch.empty(0, dtype=dtype, device=storage.device)
    return view.set_(storage, layout.origin, layout.shape, layout.strides)


def _storage(x: Tensor) -> torch.UntypedStorage:
    if x.layout != torch.strided or x.is_nested or x.is_meta:
        refuse("a sparse, nested or meta tensor", UNKNOWN)
    return x.untyped_storage()


def _stored(x: Tensor) -> Tensor:
    """The real numbers in its memory. PyTorch only notes a conjugation or a negation."""
    own = layout_of(x)
    if x.is_complex():
        own = Layout((*own.shape, 2), (*(2 * step for step in own.strides), 1), 2 * own.origin)
    elif not x.is_neg():
        return x
    return _on(_storage(x), x.dtype.to_real(), own)


def _whole(x: Tensor) -> Tensor:
    x = _stored(x)
    storage = x.untyped_storage()
    return _on(storage, x.dtype, Layout((storage.nbytes() // x.element_size(),), (1,)))


def _input(x: Tensor) -> Node:
    """A broadcast is left to the library."""
    own = x[tuple(slice(1) if stride == 0 else slice(None) for stride in x.stride())]
    return graph.broadcast(graph.data(arrays.values_of(own), arrays.format_of(x.dtype)), x.shape)


class Buffers:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._all: weakref.WeakKeyDictionary[torch.UntypedStorage, _Buffer] = (
            weakref.WeakKeyDictionary()
        )

    def _of(self, x: Tensor) -> _Buffer:
        return self._all.setdefault(_storage(x), _Buffer())

    def is_users(self, x: Tensor) -> bool:
        return x.layout != torch.strided or x.is_meta or self._of(x).is_users

    def are_data(self, tree: object) -> bool:
        return all(self._of(x).memory is None for x in tensors_in(tree))

    def are_decided(self, tree: object) -> bool:
        return all(
            self.are_data(x) or self._trace.is_decided(self.read(x)) for x in tensors_in(tree)
        )

    def real(self, x: Tensor) -> Tensor:
        """The tensor that has x's present values."""
        copy = self._of(x).copy
        if copy is None:
            return x
        own = _on(copy, x.dtype, layout_of(x))
        torch._C._set_conj(own, x.is_conj())
        torch._C._set_neg(own, x.is_neg())
        return own

    def read(self, x: Tensor) -> Node:
        """A complex tensor gets a last axis of two."""
        _storage(x)
        node = self._read(_stored(x))
        if x.is_conj():
            real, imag = graph.slices(node, -1)
            node = graph.concatenate([real, -imag], x.ndim)
        return -node if x.is_neg() else node

    def _read(self, x: Tensor) -> Node:
        own = self._of(x)
        if own.is_unwritten and x.numel() > 0:
            refuse(
                "a tensor",
                "is read that no PyTorch operation wrote; errbound cannot see into an extension",
            )
        if own.memory is not None:
            if own.dtype != x.dtype:
                refuse(f"reading the bits of {own.dtype} as {x.dtype}", UNKNOWN)
            return own.memory.read(layout_of(x))
        if (key := (layout_of(x), x.dtype)) not in own.inputs:
            own.inputs[key] = _input(self.real(x))
            own.is_borrowed = True
        return own.inputs[key]

    def lent(self, x: Tensor) -> Tensor:
        """As `real`, and no later write changes it."""
        self._of(x).is_borrowed = True
        return self.real(x)

    def forget(self, x: Tensor) -> None:
        """x is a result that no rule accounts for."""
        self._of(x).is_unwritten = x.is_floating_point()

    def adopt(self, x: Tensor, is_unwritten: bool = False) -> None:
        """x is a new result."""
        if _storage(x) not in self._all:
            self._all[x.untyped_storage()] = _Buffer(
                is_users=False, is_borrowed=False, is_unwritten=is_unwritten
            )

    def freeze(self, a: Tensor) -> None:
        """a is sparse. No write may reach its parts, before or after."""
        for own in map(self._of, sparse.parts_of(a)):
            own.is_sparse = True
            if own.copy is not None:
                refuse("a write to a sparse tensor", UNKNOWN)

    def for_writing(self, x: Tensor) -> Tensor:
        own = self._of(x)
        if own.is_sparse:
            refuse("a write to a sparse tensor", UNKNOWN)
        if x.is_conj() or x.is_neg():
            refuse("a write to a conjugated view", UNKNOWN)
        if own.is_borrowed:
            own.copy = _whole(self.real(x)).clone().untyped_storage()
        own.is_borrowed = own.is_unwritten = False
        own.inputs.clear()
        return self.real(x)

    def write(self, x: Tensor, content: Node) -> None:
        """Its real values are written apart."""
        self._trace.require_fit(content, x.dtype)
        own, x = self._of(x), _stored(x)
        content = graph.fitted(content, x.shape)
        whole = _whole(self.real(x))
        if own.memory is None and layout_of(x).fills(len(whole)):
            own.memory, own.dtype = Memory(layout_of(x), content), x.dtype
            return
        if own.memory is None:
            own.memory, own.dtype = Memory(layout_of(whole), _input(whole.clone())), x.dtype
        if own.dtype != x.dtype:
            refuse(f"writing the bits of {own.dtype} as {x.dtype}", UNKNOWN)
        own.memory.write(layout_of(x), content)
