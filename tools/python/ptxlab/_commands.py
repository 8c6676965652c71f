"""The tool's commands that are no method of a kernel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native
from ._kernel import BenchOptions, Kernel, bench_kernels
from ._reports import Listing, Report
from ._sources import CompileOptions, Extent, Options, Source, extent_words, options_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def input_of(subject: Source | Kernel, given: CompileOptions) -> Options:
    if isinstance(subject, Kernel):
        return options_of(subject._options, given)
    return options_of(subject, given)


def annotate(
    subject: Source | Kernel,
    kernel: str | None = None,
    *,
    grid: Extent | None = None,
    block: Extent | None = None,
    shared: int | None = None,
    sass: bool = False,
    **options: Unpack[CompileOptions],
) -> Listing:
    """Explains each instruction and predicts its cost, without running it.

    `subject` is a program, a kernel, or whatever `compile` takes, with the same options.
    """
    launch = {
        "kernel": kernel,
        "grid": extent_words("grid", grid),
        "block": extent_words("block", block),
        "shared": None if shared is None else str(shared),
        "sass": sass,
    }
    given = {key: value for key, value in launch.items() if value is not None}
    return Listing(_native.annotate(input_of(subject, options) | given))


def diff(left: Source | Kernel, right: Source | Kernel) -> Report:
    """What differs between the instructions, resources and advice of two programs or kernels."""
    return Report(_native.diff(input_of(left, {}), input_of(right, {})))


def compare(
    left: Kernel,
    right: Kernel,
    grid: Extent | None = None,
    block: Extent | None = None,
    *arguments: Any,
    **options: Unpack[BenchOptions],
) -> Report:
    """Times two kernels in turn on a GPU. `verdict` is said of the right one."""
    return Report(bench_kernels([left, right], grid, block, arguments, options))


def explain(form: str, *forms: str, gpu: str = "") -> Report:
    """What instructions such as "fma.rn.f32", or a glob of them, do, become and cost."""
    return Report(_native.explain([form, *forms], gpu))


def devices() -> Report:
    """This machine's devices, and the parts of the toolkit that were found."""
    return Report(_native.devices())
