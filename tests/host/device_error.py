"""device_error.py COMMAND...: checks that compiling device_mistake.cu fails and names the fix."""

import subprocess
import sys

from tap import Tap

done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
named = done.returncode != 0 and "use_strided_or_expt_relaxed_constexpr" in done.stderr
tap = Tap()
tap.report("nvcc: std::span on a device names its fix", "" if named else f"nvcc said: {done.stderr}")
sys.exit(tap.finish())
