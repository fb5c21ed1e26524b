"""Runs the code in the pages and follows their links, as CONTRIBUTING.md describes.

Arguments: the source tree, the build directory, and the compiler's command.
"""

import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import links
import programs
import transcripts
from blocks import BadBlock, Block, Skipped, blocks_of
from tap import Tap


class Checker:
    def __init__(self, source: Path, build: Path, compiler: list[str], work: Path, tap: Tap):
        self.source, self.build, self.compiler = source, build, compiler
        self.work, self.tap = work, tap
        self.batches = defaultdict(list)

    def check(self, pages: list[Path]) -> None:
        for page in pages:
            self.check_page(page)
        for batch in self.batches.values():
            self.check_batch(batch)

    def check_page(self, page: Path) -> None:
        folder = self.new_folder()
        place = str(page).removeprefix(f"{self.source}/")
        if broken := links.broken(page):
            self.tap.report(place, "these links lead nowhere: " + ", ".join(broken))
        blocks = blocks_of(page, place)
        compiled = {word for block in blocks if block.is_transcript
                    for command in transcripts.commands_of(block) if command.startswith("g++ ")
                    for word in command.split()}
        for block in blocks:
            if not self.attempt(block, block.require_known_markers):
                continue
            if name := block.markers.get("file"):
                (folder / Path(name).name).write_text(block.text)
            if block.is_transcript:
                self.report(block, lambda: transcripts.replay(block, folder))
            elif block.is_cpp and name not in compiled:
                self.attempt(block, lambda: self.enlist(block))

    def enlist(self, block: Block) -> None:
        program = programs.program_of(block, self.source / "tests/docs/harnesses")
        self.batches[program.batch].append(program)

    def check_batch(self, batch: list[programs.Program]) -> None:
        folder = self.new_folder()

        def build() -> None:
            programs.build(batch, self.compiler, folder)

        if len(batch) == 1:
            if not self.attempt(batch[0].block, build):
                return
        else:
            try:
                build()
            except (BadBlock, Skipped):
                # This finds the block at fault, and admits one that needs the global namespace.
                for program in batch:
                    self.check_batch([program])
                return
        for index, program in enumerate(batch):
            self.report(program.block, lambda: programs.run(program, index, folder))

    def new_folder(self) -> Path:
        """It looks like the root of the project after scripts/build."""
        folder = Path(tempfile.mkdtemp(dir=self.work))
        (folder / "include").symlink_to(self.source / "include")
        shutil.copytree(self.source / "tests/data", folder / "tests/data")
        (folder / "build").mkdir()
        for product in [self.build / "errbound", *self.build.glob("liberrbound*")]:
            (folder / "build" / product.name).symlink_to(product)
        return folder

    def attempt(self, block: Block, step: Callable[[], None]) -> bool:
        """Reports only a failure or a skip."""
        try:
            step()
            return True
        except BadBlock as fault:
            self.tap.report(block.place, str(fault) or "it failed")
        except Skipped as reason:
            self.tap.skip(block.place, str(reason))
        return False

    def report(self, block: Block, step: Callable[[], None]) -> None:
        if self.attempt(block, step):
            self.tap.report(block.place)


def check(pages: list[Path], tap: Tap) -> None:
    source, build = (Path(path).resolve() for path in sys.argv[1:3])
    with tempfile.TemporaryDirectory(prefix="errbound-docs-") as work:
        Checker(source, build, sys.argv[3:], Path(work), tap).check(pages)


def main() -> int:
    source, tap = Path(sys.argv[1]).resolve(), Tap()
    patterns = os.getenv("ERRBOUND_TEST_PAGES", "*.md examples/*.md docs/**/*.md").split()
    pages = [page for pattern in patterns for page in sorted(source.glob(pattern))]
    if not pages:
        tap.report("pages", f"no page is named {' '.join(patterns)}")
    check(pages, tap)
    return tap.finish()


if __name__ == "__main__":
    sys.exit(main())
