"""skip.py NAME REASON: reports a case that this machine cannot build."""

import sys

from tap import Tap

tap = Tap()
tap.skip(*sys.argv[1:])
sys.exit(tap.finish())
