"""Finds the links of a page that lead to no file, or to no heading."""

import re
from pathlib import Path

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
LOCAL_LINK = re.compile(r"\]\(([^):\s]+)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in HEADING.findall(prose_of(page))}


def broken(page: Path) -> list[str]:
    def leads_somewhere(link: str) -> bool:
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        return target.exists() and (not anchor or anchor in anchors_of(target))

    return [link for link in LOCAL_LINK.findall(CODE.sub("", prose_of(page)))
            if not leads_somewhere(link)]
