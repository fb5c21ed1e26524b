"""A line on standard error for work that takes more than a second."""

import sys
import time
from types import TracebackType


class ProgressLine:
    """A terminal or a notebook gets one line that changes. A log gets a line now and then."""

    DELAY = 1.0
    LOG_INTERVAL = 10.0

    def __init__(self, task: str, terms: int = 0) -> None:
        self._task = task
        self._terms = terms
        self._start = time.monotonic()
        self._is_live = sys.stderr is not None and (
            sys.stderr.isatty() or "ipykernel" in sys.modules
        )
        self._due = self.DELAY if self._is_live else self.LOG_INTERVAL
        self._width = 0

    def __enter__(self) -> "ProgressLine":
        return self

    def __call__(self, terms: int) -> None:
        seconds = time.monotonic() - self._start
        if seconds < self._due:
            return
        # The library may need a tensor twice, so the share is an estimate.
        share = f", about {min(100 * terms // self._terms, 99)}%" if terms and self._terms else ""
        line = f"errbound: {self._task}, {seconds:.0f} s{share}"
        if self._is_live:
            self._width = max(self._width, len(line))
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
            self._due = seconds + self.LOG_INTERVAL

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
