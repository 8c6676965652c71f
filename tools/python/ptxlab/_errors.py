"""What ptxlab raises, and how it warns."""

import os
import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Literal

Kind = Literal["input", "usage", "unsupported", "limit"]


class Error(Exception):
    """Any failure. `kind` says whose fault it is, as the tool's exit code does."""

    __module__ = "ptxlab"

    def __init__(self, message: str, kind: Kind = "usage") -> None:
        super().__init__(message)
        self.kind = kind


class CompileError(Error):
    """The source is wrong. The message is the compiler's log."""

    __module__ = "ptxlab"


class Note(UserWarning):
    """A compiler's warning, or something that a report lacks."""

    __module__ = "ptxlab"


def warn(notes: Iterable[str]) -> None:
    """Each is laid at the line that called into the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    for note in notes:
        warnings.warn(note.removeprefix("note: ").removeprefix("warning: "), Note, level)
