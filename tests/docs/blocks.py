"""Finds the fenced blocks of a Markdown page, and the markers that stand before them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

MARKER = re.compile(r"\s*<!--\s*([a-z]+):\s*(.*?)\s*-->\s*")
FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*(\S*).*")
MARKERS = {"harness", "file", "exit"}


class BadBlock(Exception):
    """Says why a block fails."""


class Skipped(Exception):
    """Says why a block cannot be tried here."""


@dataclass
class Block:
    place: str
    language: str
    text: str
    markers: dict[str, str]

    @property
    def is_cpp(self) -> bool:
        return self.language.lower() in ("cpp", "c++", "cxx", "cc", "hpp", "cuda", "cu")

    @property
    def is_transcript(self) -> bool:
        return self.text.startswith("$ ")

    def require_known_markers(self) -> None:
        if unknown := self.markers.keys() - MARKERS:
            raise BadBlock(f"unknown marker {min(unknown)}: choose from {sorted(MARKERS)}")


def blocks_of(page: Path, name: str) -> list[Block]:
    blocks, markers = [], {}
    lines = enumerate(page.read_text().splitlines(), 1)
    for number, line in lines:
        if marker := MARKER.fullmatch(line):
            markers[marker[1]] = marker[2]
        elif fence := FENCE.fullmatch(line):
            body = ""
            for _, inner in lines:
                if inner.strip() == fence[1]:
                    break
                body += inner + "\n"
            blocks.append(Block(f"{name}:{number}", fence[2], textwrap.dedent(body), markers))
            markers = {}
        elif line.strip():
            markers = {}
    return blocks
