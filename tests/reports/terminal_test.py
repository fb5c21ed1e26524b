"""The program on a pseudo-terminal. The argument is the program."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
import tty
from pathlib import Path

from cases import has, run_cases

PROGRAM = os.path.abspath(sys.argv[1])
COLOUR = re.compile("\x1b\\[[0-9;]*m")
FRAME = re.compile("\r([^\r\x1b]*)\x1b\\[K")
WRONG = ["verify", "dot", "a=2", "b=3", "--result", "7"]


class Session:
    """One run, with the streams that are named on a terminal and the others in files."""

    def __init__(self, arguments, on=("out", "error"), columns=100, stdin=None, **environment):
        self.master, slave = pty.openpty()
        tty.setraw(slave)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        with open("out", "wb") as out, open("error", "wb") as error:
            self.process = subprocess.Popen(
                [PROGRAM, *arguments], stdin=stdin, stdout=slave if "out" in on else out,
                stderr=slave if "error" in on else error,
                env={**inherited, "TERM": "xterm", **environment})
        os.close(slave)
        self.screen = b""

    def read(self, seconds: float) -> bool:
        """False once the program has ended."""
        if not select.select([self.master], [], [], seconds)[0]:
            return True
        try:
            more = os.read(self.master, 65536)
        except OSError:
            more = b""
        self.screen += more
        return bool(more)

    def pause(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)

    def stall(self) -> "Session":
        """Makes short work last over a second, and then run slowly, at no cost in CPU time."""
        status = Path(f"/proc/{self.process.pid}/stat")
        while self.process.poll() is None and sum(map(int, status.read_text().split()[13:15])) < 3:
            time.sleep(0.002)
        self.pause(1.1)
        while self.read(0.02) and b"%" not in self.screen:
            self.pause(0.1)
        return self

    def finish(self) -> str:
        while self.read(60):
            pass
        os.close(self.master)
        self.process.wait()
        return self.screen.decode()


def piped(arguments: list[str]) -> str:
    Session(arguments, on=()).finish()
    assert Path("error").read_text() == ""
    return Path("out").read_text()


def long_work(rows: int = 64) -> list[str]:
    Path("a.csv").write_text(("0.1," * 255 + "0.3\n") * rows)
    Path("b.csv").write_text(("0.7," * 23 + "0.9\n") * 256)
    # In this order no tuned operation takes it.
    return ["bound", "gemm", "a=a.csv", "b=b.csv", "--order", "source", "-o", "gemm.table"]


def test_a_terminal_gets_the_same_text_in_colour():
    screen = Session(WRONG).finish()
    assert screen.startswith("\x1b[1;31mfail\x1b[0m: 1 of 1")
    has(screen, "  \x1b[36marithmetic\x1b[0m  ", "    \x1b[36mreference\x1b[0m 6")
    assert COLOUR.sub("", screen) == piped(WRONG)
    assert Session([*WRONG[:-1], "6"]).finish().startswith("\x1b[1;32mpass\x1b[0m")
    for arguments in (["list"], ["--help"], ["runs", "dot", "a=2", "b=3"]):
        assert COLOUR.sub("", Session(arguments).finish()) == piped(arguments)


def test_no_colour_where_it_is_not_wanted():
    plain = piped(WRONG)
    assert "\x1b" not in plain
    for environment in ({"NO_COLOR": "1"}, {"TERM": "dumb"}, {"TERM": ""}):
        assert Session(WRONG, **environment).finish() == plain
    assert Session(WRONG, NO_COLOR="").finish() != plain
    assert Session([*WRONG, "--json"]).finish() == piped([*WRONG, "--json"])
    assert Session(WRONG, on=("error",)).finish() == ""
    assert Path("out").read_text() == plain


def test_control_characters_do_not_reach_the_terminal():
    hostile = "x\x1b]0;title\x07\r\x08\x7f\x9b2J\u202e"
    Path("profile.json").write_text(json.dumps({"name": "x\x9b2J\u202e", "base": "ieee"}))
    Path(hostile).write_text("title\n2\n")
    for arguments in ([hostile], ["verify", hostile, "--result", "1"], [*WRONG, "--order", hostile],
                      [*WRONG, "--report", f"{hostile}/\udcff"], [*WRONG[:-1], f"./{hostile}."],
                      [*WRONG, "--profile", "profile.json"],
                      [*WRONG, "--profile", "profile.json", "--json"],
                      ["bound", "dot", f"a={hostile}", "b=3", "-o", f"{hostile}.table"]):
        screen = Session(arguments, NO_COLOR="1").finish()
        has(screen, "x?")
        assert screen.replace("\n", "").isprintable(), (arguments, screen)


def test_long_work_shows_its_progress_and_erases_it():
    command = long_work()
    screen = Session(command, columns=64).stall().finish()
    frames = FRAME.findall(screen)
    assert frames and frames[-1] == "", screen
    assert all(len(frame) < 64 for frame in frames)
    bar = re.compile(r" +\d+ s simulating typical rounding \[#* *\] +(\d+)%")
    percents = [int(found[1]) for found in map(bar.fullmatch, frames) if found]
    assert percents and percents == sorted(percents), frames
    assert COLOUR.sub("", screen.rpartition("\x1b[K")[2]) == piped(command)


def test_the_bar_leaves_piped_output_alone():
    command = long_work()
    screen = Session(command, on=("error",), columns=30).stall().finish()
    assert screen.endswith("\r\x1b[K") and FRAME.sub("", screen) == ""
    assert max(map(len, FRAME.findall(screen))) == 29
    assert Path("out").read_text() == piped(command)


def test_no_bar_in_a_file_or_on_a_dumb_terminal():
    assert "\r" not in Session(long_work(32), on=("out",)).stall().finish()
    assert Path("error").read_text() == ""
    assert "\r" not in Session(long_work(32), TERM="dumb").stall().finish()


def test_no_bar_while_it_waits_for_input():
    session = Session([*WRONG[:-1], "-"], stdin=subprocess.PIPE)
    time.sleep(1.4)
    session.process.communicate(b"7\n")
    assert COLOUR.sub("", session.finish()) == piped(WRONG)


run_cases(globals())
