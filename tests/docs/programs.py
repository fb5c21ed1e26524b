"""Compiles and runs the C++ blocks. Those with the same headers share one translation unit."""

import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from blocks import BadBlock, Block, Skipped

DIRECTIVE = re.compile(r"^#(?:include|define) .*\n", re.MULTILINE)
STANDARD_HEADER = re.compile(r"#include <\w+>")
MAIN = re.compile(r"^int main\(.*?^(?=\}$)", re.MULTILINE | re.DOTALL)
# A block that names the key needs this package of pkg-config.
PACKAGES = {"eigen.hpp": "eigen3", "gtest.hpp": "gtest"}

DISPATCHER = """
#include <cstdlib>
inline int enter(int (*main)(), int, char**) { return main(); }
inline int enter(int (*main)(int, char**), int argc, char** argv) { return main(argc, argv); }
int main(int argc, char** argv) {
  switch (std::atoi(std::getenv("BLOCK"))) {
%s  }
  return 99;
}
"""


@dataclass
class Program:
    block: Block
    directives: list[str]
    code: str

    @property
    def batch(self) -> frozenset[str]:
        """Another block must not supply a header of ours that this one forgot."""
        return frozenset(line for line in self.directives if not STANDARD_HEADER.match(line))


def in_harness(fragment: str, harness: str) -> str:
    if "// FRAGMENT\n" not in harness:
        raise BadBlock("the harness has no line // FRAGMENT")
    if "// DEFINITIONS\n" in harness:
        definitions, _, fragment = fragment.strip().rpartition("\n\n")
        harness = harness.replace("// DEFINITIONS\n", definitions + "\n")
    return harness.replace("// FRAGMENT\n", fragment + "\n")


def program_of(block: Block, harnesses: Path) -> Program:
    source = block.text
    if name := block.markers.get("harness"):
        if not (harnesses / name).is_file():
            raise BadBlock(f"there is no {harnesses / name}")
        source = "".join(DIRECTIVE.findall(source)) + in_harness(
            DIRECTIVE.sub("", source), (harnesses / name).read_text())
    if not MAIN.search(source):
        raise BadBlock("nothing compiles this block: give it a main function, or put "
                       "<!-- harness: NAME.cpp --> before it; see CONTRIBUTING.md")
    # A harness's macros come before the fragment's headers.
    directives = sorted(DIRECTIVE.findall(source), key=lambda line: line.startswith("#include"))
    return Program(block, directives, DIRECTIVE.sub("", source))


def source_of(programs: list[Program]) -> str:
    source = "".join(dict.fromkeys(line for each in programs for line in each.directives))
    if len(programs) == 1:
        return source + programs[0].code
    cases = ""
    for index, program in enumerate(programs):
        # Only the real main function may leave its return out.
        code = MAIN.sub(lambda body: body[0] + "return 0;\n", program.code)
        source += f"namespace block{index} {{\n{code}}}\n"
        cases += f"    case {index}: return enter(block{index}::main, argc, argv);\n"
    return source + DISPATCHER % cases


def package_flags(source: str) -> list[str]:
    flags = []
    for package in (package for header, package in PACKAGES.items() if header in source):
        found = subprocess.run(["pkg-config", "--cflags", "--libs", package], capture_output=True,
                               text=True)
        if found.returncode != 0:
            raise Skipped(f"{package} is not installed")
        flags += shlex.split(found.stdout)
    return flags


def build(programs: list[Program], compiler: list[str], folder: Path) -> None:
    """The folder has include/ and build/, as errbound's root does."""
    source = source_of(programs)
    (folder / "blocks.cpp").write_text(source)
    done = subprocess.run(
        [*compiler, "-std=c++20", "-O0", "-Iinclude", "blocks.cpp", "-Lbuild", "-lerrbound",
         f"-Wl,-rpath,{folder / 'build'}", *package_flags(source), "-o", "blocks"],
        cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise BadBlock("\n".join(errors) or done.stderr)


def run(program: Program, index: int, folder: Path) -> None:
    done = subprocess.run(["env", f"BLOCK={index}", "./blocks"], cwd=folder, capture_output=True,
                          text=True, stdin=subprocess.DEVNULL)
    if str(done.returncode) != program.block.markers.get("exit", "0"):
        raise BadBlock(f"it ended with {done.returncode}:\n{done.stdout}{done.stderr}")
