"""What the tests of PyTorch's and numpy's operations share."""

import errbound
import numpy as np
from errbound import arrays, trees


def spoiled(result):
    """The first output, with its largest element wrong."""
    first = trees.leaves(result)[0]
    values = arrays.values_of(first).astype(float)
    place = np.unravel_index(np.nan_to_num(abs(values), posinf=0).argmax(), values.shape)
    wrong = first.clone() if arrays.is_tensor(first) else np.array(first)
    if arrays.format_of(first.dtype):
        wrong[place] = -values[place] or 1
    else:
        wrong[place] = int(not values[place])
    return trees.mapped(lambda x: wrong if x is first else x, result)


def judge(reference, inputs, is_sharp=True, **options):
    """The library's own result is no bug, and one wrong element is."""
    tolerance = errbound.analyze(reference, *inputs, **options)
    own = reference(*inputs)
    report = tolerance.check(own)
    assert report.verdict in ("pass", "pass" if is_sharp else "inconclusive"), report
    # Or a band that is too narrow would be dropped, and the result would pass.
    assert not any("there is no typical band" in note for note in report.notes), report
    control = tolerance.check(
        spoiled(trees.mapped(lambda x: getattr(x, "detach", lambda: x)(), own))
    )
    assert control.verdict in ("fail", "suspect", "fail" if is_sharp else "inconclusive"), control
    return report
