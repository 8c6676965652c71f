"""Launching a kernel, plainly or under an instrument."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._arrays import need_array, numpy
from ._errors import Error, warn
from ._reports import Bench, Check, Profile, Trace
from ._sources import Extent, Options, extent_words

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._program import Program

Cache = Literal["cold", "warm"]


class LaunchOptions(TypedDict, total=False):
    shared: int
    cluster: Extent
    cooperative: bool
    programmatic: bool
    timeout: float
    device: str


class RunOptions(LaunchOptions, total=False):
    max_instructions: int
    schedule_seed: int
    clock: Literal["instructions", "modelled"]


class BenchOptions(LaunchOptions, total=False):
    cache: Cache
    timer: Literal["auto", "cupti", "events"]
    samples: int
    time_budget: float
    bytes: float
    flops: float


def checked(options: Any, kind: Any) -> Options:
    if unknown := sorted(options.keys() - kind.__optional_keys__):
        raise TypeError(f"got an unexpected keyword argument '{unknown[0]}'")
    return {key: value for key, value in options.items() if value is not None}


def check_cupti_is_free(device: str) -> None:
    """CUPTI would hand one client's buffers to the other, which ends in a crash."""
    torch = sys.modules.get("torch")
    if device != "cpu" and torch and torch.autograd._profiler_enabled():
        raise Error("ptxlab cannot time a kernel on a GPU while PyTorch's profiler is recording")


@contextmanager
def scratch_folder() -> Iterator[str]:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="ptxlab-") as folder:
        yield folder


class Kernel:
    """A kernel of a program. Each method takes the grid, the block, and then its arguments."""

    def __init__(self, program: Program, name: str) -> None:
        self._options: Options = program._options | {"kernel": name}
        self._variables = program._variables
        self._device = program.device
        self._launcher = program._compilation.launcher(name)
        self._parameters = self._launcher.parameters
        self._struct_fields: dict[int, list[tuple[str, str, int, int]] | None] = {}
        self._launch = self._launcher.bind(self)
        if type(self).launch is Kernel.launch:
            self.__dict__["launch"] = self._launch  # The same call, without a Python frame.
        if not name:
            self._options["kernel"] = self._launcher.name

    @property
    def name(self) -> str:
        return self._launcher.short_name

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(p.name or p.type for p in self._parameters)})"

    def launch(
        self,
        grid: Extent,
        block: Extent | None,
        /,
        *arguments: Any,
        shared: int = 0,
        stream: Any = None,
        cluster: Extent | None = None,
        cooperative: bool = False,
        programmatic: bool = False,
        timeout: float | None = None,
    ) -> None:
        """Runs it. Host arrays are copied in and back, and a GPU's are passed as they are.

        With only PyTorch's or CuPy's arrays, it is queued in that library's current stream, or in
        `stream`. Otherwise this waits for it. `block` can be None if the kernel requires one size.
        """
        self._launch(
            grid,
            block,
            *arguments,
            shared=shared,
            stream=stream,
            cluster=cluster,
            cooperative=cooperative,
            programmatic=programmatic,
            timeout=timeout,
        )

    def profile(
        self,
        grid: Extent | None = None,
        block: Extent | None = None,
        *arguments: Any,
        model: bool = False,
        cache: Cache | None = None,
        sample: int | None = None,
        sass: bool = False,
        timeline: bool = False,
        stalls: bool = False,
        **options: Unpack[RunOptions],
    ) -> Profile:
        """Launches it once, and counts what it executes.

        `model` adds a modelled time. With `sample`, only that many blocks run, and the arrays stay
        as they were. `timeline` and `stalls` need a GPU.
        """
        own = {"model": model, "cache": cache, "sample": sample, "sass": sass}
        own |= {"timeline": timeline, "stalls": stalls, **checked(options, RunOptions)}
        check_cupti_is_free(options.get("device", self._device))
        return Profile(self._run("profile", grid, block, arguments, own))

    def check(
        self,
        grid: Extent | None = None,
        block: Extent | None = None,
        *arguments: Any,
        **options: Unpack[RunOptions],
    ) -> Check:
        """Launches it once, and finds bad accesses, races and faults of barriers."""
        return Check(self._run("check", grid, block, arguments, checked(options, RunOptions)))

    def trace(
        self,
        grid: Extent | None = None,
        block: Extent | None = None,
        *arguments: Any,
        at_block: int | Sequence[int] = 0,
        warp: int = 0,
        lines: Iterable[int] = (),
        ptx_lines: Iterable[int] = (),
        from_step: int = 1,
        max_steps: int = 1000,
        **options: Unpack[RunOptions],
    ) -> Trace:
        """Launches it once, and follows one warp step by step."""
        place = [*at_block] if isinstance(at_block, Sequence) else [at_block]
        own = {"at_block": place + [0] * (3 - len(place)), "warp": warp, "lines": [*lines]}
        own |= {"ptx_lines": [*ptx_lines], "from_step": from_step, "max_steps": max_steps}
        return Trace(self._run("trace", grid, block, arguments, own | checked(options, RunOptions)))

    def bench(
        self,
        grid: Extent | None = None,
        block: Extent | None = None,
        *arguments: Any,
        **options: Unpack[BenchOptions],
    ) -> Bench:
        """Times it on a GPU, each time from the arrays as they are now. They stay so."""
        return Bench(bench_kernels([self], grid, block, arguments, options))

    def _expand(
        self, grid: Any, block: Any, arguments: tuple[Any, ...], options: Options
    ) -> tuple[Any, Any, tuple[Any, ...], Options]:
        """The launch as the PTX needs it."""
        return grid, block, arguments, options

    def _describe(
        self, grid: Any, block: Any, arguments: tuple[Any, ...], options: Options, folder: str
    ) -> tuple[Options, _native.Snapshot | None]:
        """The launch in words, with its arrays in `folder`. With no grid, a comment gives it."""
        grid, block, arguments, options = self._expand(grid, block, arguments, options)
        snapshot = None
        words: Options = {"variables": []}
        if grid is not None:
            options = {"shared": 0, "cluster": 1} | options
        if grid is not None or arguments:
            snapshot = _native.Snapshot(self._launcher, self, arguments, folder)
            words["arguments"] = snapshot.words
        for index, (name, value) in enumerate(self._variables.items()):
            path = f"{folder}/variable{index}.npy"
            need_array(numpy().frombuffer(value, "u1")).save(path)
            words["variables"].append(f"{name}=@{path}")
        words["grid"] = extent_words("grid", grid)
        words["block"] = extent_words("block", block)
        words["cluster"] = extent_words("cluster", options.get("cluster"))
        words["shared"] = str(options.get("shared", ""))
        return self._options | options | words, snapshot

    def _run(
        self, instrument: str, grid: Any, block: Any, arguments: tuple[Any, ...], options: Options
    ) -> _native.Rendering:
        with scratch_folder() as folder:
            described, snapshot = self._describe(grid, block, arguments, options, folder)
            rendering = _native.run(described | {"instrument": instrument})
        if rendering.failure:
            warn([f"the launch ended early: {rendering.failure}"])
        elif snapshot and not options.get("sample"):
            snapshot.update_from(rendering)
        return rendering

    def _fields(self, index: int) -> list[tuple[str, str, int, int]] | None:
        if index not in self._struct_fields:
            self._struct_fields[index] = _native.fields_of(
                self._options, self._launcher.name, index
            )
        return self._struct_fields[index]


def bench_kernels(
    kernels: list[Kernel], grid: Any, block: Any, arguments: tuple[Any, ...], given: BenchOptions
) -> _native.Rendering:
    options = checked(given, BenchOptions)
    check_cupti_is_free(options.get("device", kernels[0]._device))
    if "samples" in options and "time_budget" in options:
        raise Error("give samples or time_budget, not both")
    options |= {key: str(options[key]) for key in ("bytes", "flops") if key in options}
    with scratch_folder() as folder:
        sides = []
        for index, kernel in enumerate(kernels):
            os.mkdir(own := f"{folder}/{index}")
            sides.append(kernel._describe(grid, block, arguments, options, own)[0])
        # Equal words give both sides the same memory, so that neither gains from where it lies.
        first, last = (side.get("arguments", []) for side in (sides[0], sides[-1]))
        if [word.replace(f"{folder}/1/", f"{folder}/0/") for word in last] == first:
            sides[-1]["arguments"] = first
        return _native.bench(sides, options)
