#!python
"""Starts the wheel's program. The launcher of auditwheel misses it after `pip install --user`."""

import os
import signal
import sys
from importlib.util import find_spec

# Python ignores these, and the program would inherit that.
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
package = find_spec("errbound")
assert package and package.origin
os.execv(os.path.dirname(package.origin) + ".scripts/errbound", sys.argv)
