"""Compile, run, profile and check CUDA kernels and PTX, with or without a GPU."""

from typing import Any

from . import _native, ptx
from ._arrays import TensorMap
from ._commands import annotate, compare, devices, diff, explain
from ._errors import CompileError, Error, Note
from ._kernel import Kernel
from ._program import Program, compile
from ._reports import Bench, Check, Listing, Profile, Record, Report, Trace
from ._sweep import Sweep, sweep

__version__: str = _native.version
__all__ = [
    "Bench",
    "Check",
    "CompileError",
    "Error",
    "Kernel",
    "Listing",
    "Note",
    "Profile",
    "Program",
    "Record",
    "Report",
    "Sweep",
    "TensorMap",
    "Trace",
    "annotate",
    "compare",
    "compile",
    "devices",
    "diff",
    "explain",
    "ptx",
    "sweep",
]


def load_ipython_extension(shell: Any) -> None:
    """Lets `%load_ext ptxlab` add the `%%ptxlab` cell."""
    from ._magic import register

    register(shell)
