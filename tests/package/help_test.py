"""Tries the completion in bash and the manual page in groff. The argument is the program."""

import re
import subprocess
import sys

from tap import Tap

PROGRAM = sys.argv[1]

# The words as bash splits them, of which the last is being typed, and what is offered for it.
OFFERS = {
    "ver": "verify",
    "--m": "--manual",
    "verify gr": "gradient",
    "verify dot ": "a= b= c=",
    "verify dot a = x.npy b": "b=",
    "verify dot a = ": "",
    "verify dot a = b": "",
    "verify kernel.cu : ": "",
    "verify dot --res": "--result",
    "verify dot --result ": "",
    "verify dot --json ": "a= b= c=",
    "verify dot --format b": "bf16",
    "verify dot --profile cu": "cuda cuda-fast",
    "verify dot --order ": "any source depth= lanes= grid= compensated",
    "verify dot --rounding ": "nearest zero up down any",
    "verify dot --engine ": "fast precise",
    "table dot --as ": "markdown csv json c",
    "check ": "",
    "list -": "-h --help --json",
}


def output(*command: str, given: str = "") -> str:
    """Any warning is an error."""
    done = subprocess.run(command, input=given, text=True, capture_output=True, check=True)
    assert not done.stderr, done.stderr
    return done.stdout


def offers(script: str, line: str) -> list[str]:
    call = 'COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _errbound; echo "${COMPREPLY[*]}"'
    return output("bash", "-euc", script + call, "bash", "errbound", *line.split(" ")).split()


def main() -> int:
    tap = Tap()
    script = output(PROGRAM, "--completion")
    for line, expected in OFFERS.items():
        found = offers(script, line)
        tap.report(f"completion of '{line}'", "" if found == expected.split() else f"is {found}")

    page = output("groff", "-man", "-ww", "-Tascii", "-P-cbu", given=output(PROGRAM, "--manual"))
    sections = dict(re.findall(r"^   errbound (\w+)\n((?: {4}.*\n|\n)+)", page, re.MULTILINE))
    for name in re.findall(r"^  (\w+)", output(PROGRAM, "--help"), re.MULTILINE):
        options = re.findall(r"^  (-[\w-]+)[ {]", output(PROGRAM, name, "--help"), re.MULTILINE)
        assert options, name
        places = {"completion": offers(script, f"{name} -"), "manual page": sections[name].split()}
        for place, words in places.items():
            tap.report(f"the {place} has the options of {name}", " ".join(set(options) - set(words)))
    wanted = [output(PROGRAM, "--version").strip(), "Exit codes", "lambda="]
    tap.report("the manual page has the version, the exit codes and the kernels",
               " ".join(text for text in wanted if text not in page))
    return tap.finish()


if __name__ == "__main__":
    sys.exit(main())
