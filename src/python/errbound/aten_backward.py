"""The backward operations that PyTorch has no decomposition for, or computes by another formula."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import aten_layers, formulas, graph, pooling
from .aten_layers import in_groups, per_channel
from .aten_rules import Call, rule
from .formulas import Partials, Sliding, product, total
from .graph import Node, either, function, loosened, reshape, rounded, where


@rule("threshold_backward", each=True)
def threshold(call: Call, gradient: Node, x: Node, least: graph.Operand) -> Node:
    return where(x <= least, 0, gradient)


@rule("softshrink_backward hardshrink_backward", each=True)
def shrink(call: Call, gradient: Node, x: Node, least: graph.Operand) -> Node:
    return where(abs(x) <= least, 0, gradient)


@rule("hardsigmoid_backward")
def hardsigmoid(call: Call, gradient: Node, x: Node) -> Node:
    sixth = either(1 / 6, float(np.float32(1 / 6)))  # PyTorch has it in f32, even for f64.
    return where(abs(x) < 3, either(gradient / 6, gradient * sixth), 0)


@rule("gelu_backward")
def gelu(call: Call, gradient: Node, x: Node, approximate: str = "none") -> Node:
    share = formulas.normal_share(x, approximate, call.format == "f64")
    if approximate == "tanh":
        t = function("tanh", formulas.gelu_argument(x))
        slope = loosened(math.sqrt(2 / math.pi) * (1 + 3 * 0.044715 * (x * x)), 6)
        density = product(1 - t * t, slope, 0.5)
    else:
        density = product(function("exp", loosened(x * x * -0.5, 4)), 1 / math.sqrt(2 * math.pi))
    return product(gradient, loosened(share * 0.5, 1) + product(x, density))


@rule("elu_backward")
def elu(
    call: Call,
    gradient: Node,
    alpha: float,
    scale: float,
    input_scale: float,
    is_result: bool,
    x: Node,
) -> Node:
    from_input = product(function("exp", graph.minimum(x, 0) * input_scale), alpha, scale)
    slope = x + loosened(graph.as_node(alpha * scale), 3) if is_result else from_input
    return where(x > 0, gradient * scale, product(gradient, slope, input_scale))


@rule("_softmax_backward_data")
def softmax(call: Call, gradient: Node, y: Node, dim: int, dtype: object) -> Node:
    # Some kernels store the products, and subtract from those.
    products = rounded(gradient * y, call.narrow)
    common = rounded(total(products, formulas.axes_of(y, dim)), call.narrow_on_cpu)
    return graph.equivalent(
        product(y, rounded(gradient - common, call.narrow_on_cpu)), products - y * common
    )


@rule("_log_softmax_backward_data")
def log_softmax(call: Call, gradient: Node, y: Node, dim: int, dtype: object) -> Node:
    common = rounded(total(gradient, formulas.axes_of(y, dim)), call.narrow_on_cpu)
    return gradient - function("exp", y) * common


@rule(
    "avg_pool2d_backward avg_pool3d_backward "
    "_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward"
)
def avg_pool(call: Call, gradient: Node, x: Node, *options: Any) -> Node:
    tables, counts = aten_layers.averaging(call, x.shape, gradient.shape, *options)
    shares = loosened(gradient / counts, 2 * len(tables))
    return pooling.sums_backward(Partials(call.narrow, pooling.overlap(tables))(shares), x, tables)


@rule(
    "max_pool2d_with_indices_backward max_pool3d_with_indices_backward "
    "adaptive_max_pool2d_backward adaptive_max_pool3d_backward"
)
def max_pool(call: Call, gradient: Node, x: Node, *options: Any) -> Node:
    tables = aten_layers.windows_of(call, x.shape, gradient.shape, *options)
    return pooling.maxima_backward(
        Partials(call.narrow, pooling.overlap(tables) - 1)(gradient), x, tables
    )


@rule("upsample_linear1d_backward upsample_bilinear2d_backward upsample_trilinear3d_backward")
def upsample(
    call: Call,
    gradient: Node,
    size: object,
    shape: Sequence[int],
    aligns: bool,
    *factors: float | None,
) -> Node:
    steps = list(aten_layers.interpolation(call, shape, gradient.shape, aligns, factors))
    gradient = Partials(call.narrow, pooling.overlap([taps for _, taps, _ in steps]))(gradient)
    for axis, taps, weights in steps:
        gradient = pooling.spread(
            pooling.for_each_tap(gradient, axis) * weights, taps, axis, shape[axis]
        )
    return gradient


def _cropped(x: Node, shape: Sequence[int]) -> Node:
    return graph.strided(x, shape, graph.strides_of(x.shape))


def _of_weights(x: Node, gradient: Node, shape: graph.Shape, how: Sliding) -> Node:
    """A convolution over the batch, whose filters are the gradient."""
    batch, channels, *plane = x.shape
    by_group = reshape(x, [batch, how.groups, channels // how.groups, *plane])
    swapped = graph.permute(by_group, [2, 1, 0, *range(3, by_group.ndim)])
    images = reshape(swapped, [channels // how.groups, how.groups * batch, *plane])
    across = dataclasses.replace(how, stride=how.dilation, dilation=how.stride, transposed=False)
    own = formulas.conv(images, graph.move_axis(gradient, 0, 1), None, across)
    return _cropped(graph.move_axis(own, 0, 1), shape)


@rule("convolution_backward")
def convolution(
    call: Call, gradient: Node, x: Node, w: Node, bias_shape: object, *options: Any
) -> list[Node]:
    how = aten_layers.sliding(w, *options[:6])
    back = dataclasses.replace(
        how, transposed=not how.transposed, output_padding=[0] * (x.ndim - 2)
    )
    reached = formulas.conv(gradient, w, None, back).shape
    back = dataclasses.replace(
        back, output_padding=[n - m for n, m in zip(x.shape[2:], reached[2:], strict=True)]
    )
    stored = aten_layers.spread_partials(call, w, back)
    of_x = _cropped(stored(formulas.conv(gradient, stored(w), None, back)), x.shape)
    # The CPU may add each image's share to a stored total.
    by_image = Partials(call.narrow_on_cpu, x.shape[0])
    images, filters = (gradient, x) if how.transposed else (x, gradient)
    of_w = by_image(_of_weights(images, by_image(filters), w.shape, how))
    return [of_x, of_w, by_image(total(by_image(gradient), [0, *range(2, x.ndim)]))]


@dataclasses.dataclass
class _Norm:
    """The gradients of y = (x - centre) scale gamma + beta.

    Claim: kernels may sum products with x and with the centre apart, and fold the centre into an
    addend. So both meet the roundings of those sums and products before they cancel.
    """

    gradient: Node
    x: Node
    centre: Node | None
    scale: Node
    gamma: Node | None

    def _centred(self, roundings: int) -> Node:
        if self.centre is None:
            return self.x
        return loosened(self.x, roundings) - loosened(self.centre, roundings)

    def weighted(self) -> Node:
        return self.gradient if self.gamma is None else product(self.gradient, self.gamma)

    def of_x(self, axes: Sequence[int], narrow: str | None = None) -> Node:
        count = formulas.count_of(self.x, axes)
        weighted, scale = self.weighted(), self.scale
        slope = product(
            total(weighted * self._centred(count + 1), axes) / count, scale, scale, scale
        )
        terms = [product(weighted, scale), -product(self._centred(3), slope)]
        if self.centre is not None:
            terms.append(-product(total(weighted, axes) / count, scale))
        first, *rest = (
            loosened(term, 2) if narrow is None else loosened(term, 6, narrow) for term in terms
        )
        return sum(rest, first)

    def of_parameters(self, axes: Sequence[int], stored: Partials) -> list[Node]:
        centred = self._centred(formulas.count_of(self.x, axes) + 2)
        terms = product(self.gradient, centred, self.scale), self.gradient
        return [stored(total(stored(own), axes)) for own in terms]


def _of_rows(call: Call, norm: _Norm, count: int) -> list[Node]:
    """On the CPU, each row's share is added to a stored total."""
    rows = range(norm.x.ndim - count)
    stored = Partials(call.narrow_on_cpu, formulas.count_of(norm.x, rows))
    return [norm.of_x(range(len(rows), norm.x.ndim)), *norm.of_parameters(rows, stored)]


@rule("native_layer_norm_backward")
def layer_norm(
    call: Call,
    gradient: Node,
    x: Node,
    shape: Sequence[int],
    centre: Node,
    scale: Node,
    gamma: Node | None,
    *unused: object,
) -> list[Node]:
    return _of_rows(call, _Norm(gradient, x, centre, scale, gamma), len(shape))


@rule("_fused_rms_norm_backward")
def rms_norm(
    call: Call,
    gradient: Node,
    x: Node,
    shape: Sequence[int],
    scale: Node,
    gamma: Node | None,
    *unused: object,
) -> list[Node]:
    return _of_rows(call, _Norm(gradient, x, None, scale, gamma), len(shape))


@rule("native_group_norm_backward")
def group_norm(
    call: Call, gradient: Node, x: Node, centre: Node, scale: Node, gamma: Node | None, *sizes: Any
) -> list[Node]:
    groups = sizes[3]
    norm = _Norm(*(own and in_groups(own, groups) for own in (gradient, x, centre, scale, gamma)))  # type: ignore[arg-type]
    return [norm.of_x([2, 3]), *norm.of_parameters([0, 3], Partials())]


@rule("native_batch_norm_backward")
def batch_norm(
    call: Call,
    gradient: Node,
    x: Node,
    gamma: Node | None,
    mean: Node,
    variance: Node,
    centre: Node,
    scale: Node,
    training: bool,
    eps: float,
    *unused: object,
) -> list[Node]:
    if not training:
        centre, scale = mean, rounded(formulas.inverse_root(variance + eps), call.narrow_on_cpu)
    norm = _Norm(
        gradient, x, per_channel(centre, x), per_channel(scale, x), gamma and per_channel(gamma, x)
    )
    axes = [0, *range(2, x.ndim)]
    of_x = (
        norm.of_x(axes, None if call.is_dense else call.narrow_on_cpu)
        if training
        else product(norm.weighted(), norm.scale)
    )
    return [of_x, *norm.of_parameters(axes, Partials())]


@rule("cudnn_batch_norm_backward miopen_batch_norm_backward")
def cudnn_batch_norm(
    call: Call,
    x: Node,
    gradient: Node,
    gamma: Node,
    mean: Node,
    variance: Node,
    centre: Node,
    scale: Node,
    eps: float,
    *unused: object,
) -> list[Node]:
    return batch_norm(call, gradient, x, gamma, mean, variance, centre, scale, True, eps)
