"""The manual's pages and the command lines in them."""

import re
import shlex
from dataclasses import dataclass

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
WEEK = "first-week.md"
MARK = re.compile(r"needs (hardware|a GPU|real weights|a stock ROS install)", re.IGNORECASE)


@dataclass(frozen=True)
class Line:
    page: str
    words: tuple[str, ...]
    marked: bool
    """As needing what tests lack: by its own comment, or by a comment line above it in its block."""

    @property
    def text(self):
        """The same for two lines that differ only in their project."""
        return re.sub(r" --project \S+", "", shlex.join(self.words))


def text_of(page):
    return next(path for path in PAGES if path.name == page).read_text()


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def lines_of(page):
    lines = []
    for block in blocks(page, "bash|sh|shell|console"):
        all_marked = False
        for line in block.replace("\\\n", " ").splitlines():
            if words := shlex.split(re.sub(r"(^|\s)#.*", "", line)):
                lines.append(Line(page, tuple(words), all_marked or bool(MARK.search(line))))
            else:
                all_marked = all_marked or bool(MARK.search(line))
    return lines


def documented(page, start):
    """The arguments of the page's first `fpl` line that starts so."""
    return next(line.words[1:] for line in lines_of(page) if line.text.startswith(start))
