"""Runs the commands of a block that begins with "$ ", and compares what they print."""

import os
import re
import subprocess
from pathlib import Path

from blocks import BadBlock, Block, Skipped

COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
# Any other command might install something, or write outside the scratch folder.
HARMLESS = re.compile(r"(\S*/)?errbound|\./[\w-]+|cd|cat|echo|printf|seq|head|sed|g\+\+|python3")
MISSING_FILE = re.compile(r"^\S+: (.*(?:no such file|neither a number nor).*)",
                          re.IGNORECASE | re.MULTILINE)


def commands_of(block: Block) -> list[str]:
    return COMMAND.findall(block.text)


def pattern_of(shown: str) -> str:
    """A line "..." stands for any lines, and "..." within a line for any text."""
    return "".join(
        r"(?:.*\n)*" if line.strip() == "..." else
        ".*".join(re.escape(part) for part in line.rstrip().split("...")) + r" *\n"
        for line in shown.splitlines())


def replay(block: Block, folder: Path) -> None:
    commands = commands_of(block)
    for command in commands:
        if not HARMLESS.fullmatch(command.split()[0]):
            raise Skipped(f"{command.split()[0]} is not run by this test")
        if command.startswith("python3 ") and "PYTHON_FOLDER" not in os.environ:
            raise Skipped("the Python package is not built")
    path = os.pathsep.join(filter(None, [str(folder / "build"), os.getenv("PYTHON_FOLDER"),
                                         os.environ["PATH"]]))
    printed = subprocess.run(["bash", "-c", "\n".join(commands)], cwd=folder, text=True,
                             stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT,
                             env=os.environ | {"PATH": path, "LC_ALL": "C"}).stdout
    if re.fullmatch(pattern_of(COMMAND.sub("", block.text)), printed):
        return
    missing = MISSING_FILE.match(printed)
    if missing and re.match(r"(\S*/)?errbound ", commands[0]) and "tests/data" not in block.text:
        raise Skipped(missing[1])
    raise BadBlock("it prints:\n" + printed)
