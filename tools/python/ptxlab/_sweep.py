"""Sweeps."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _native
from ._arrays import TensorMap, as_array, need_array, numpy
from ._errors import CompileError, Error, warn
from ._kernel import Cache, Kernel, scratch_folder
from ._program import Program
from ._reports import Record, Report
from ._sources import CompileOptions, Options, Path, Source, options_of, spelled

if TYPE_CHECKING:
    from typing_extensions import Unpack

Sizes: TypeAlias = int | str | Sequence[int | str]
Progress: TypeAlias = Callable[[int, int, bool], object]


class Sweep(Report):
    """Its attributes are those of the T4 format. `pandas.DataFrame(sweep.rows)` is its table."""

    results: list[Record]
    metadata: Record
    warnings: list[str]

    def __init__(self, swept: _native.Swept) -> None:
        super().__init__(swept.rendering)
        self._ranking = swept.ranking

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each variant's parameters, outcome and measurements: the best first, failures last."""
        failed = sorted(set(range(len(self.results))) - set(self._ranking))
        return [
            {
                **result.configuration,
                "invalidity": result.invalidity,
                "tied_with_best": result.get("tied_with_best", False),
                **{each.name: each.value for each in result.measurements},
                "message": result.get("message", ""),
            }
            for result in (self.results[index] for index in self._ranking + failed)
        ]

    @property
    def best(self) -> dict[str, Any]:
        """The best configuration, which `compile` takes as `defines`."""
        if not self._ranking:
            raise Error(f"no variant is correct:\n{self}", "input")
        return dict(self.results[self._ranking[0]].configuration)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.results)


class ProgressLine:
    """One line that is written over, as both terminals and notebooks allow."""

    def __init__(self) -> None:
        self.failures = 0
        self.shown_at = 0.0

    def __call__(self, done: int, planned: int, failed: bool) -> None:
        self.failures += failed
        if done < planned and time.monotonic() < self.shown_at + 0.1:
            return
        self.shown_at = time.monotonic()
        bar = "#" * (30 * done // max(planned, done, 1))
        failures = f", {self.failures} failed" * (self.failures != 0)
        print(f"\r[{bar:30}] {done} of {planned} variants{failures}", end="", flush=True)

    def end(self) -> None:
        if self.shown_at:
            print()


def some_kernel(options: Options, name: str) -> Kernel:
    """A variant that compiles, to check the arguments against."""
    failures = []
    for configuration in _native.some_configurations(options, 32):
        defines = options["defines"] | configuration
        try:
            return Program(options | {"defines": defines, "device": "cpu"}).kernel(name)
        except CompileError as error:
            failures.append(error)
    raise failures[0]


def index_of(kernel: Kernel, parameter: int | str) -> int:
    names = [each.name for each in kernel._parameters]
    if parameter in names:
        return names.index(str(parameter))
    if isinstance(parameter, int) and 0 <= parameter < len(names):
        return parameter
    raise Error(f"{kernel} has no parameter {parameter!r}")


def call_reference(
    reference: Callable[..., Any], kernel: Kernel, arguments: tuple[Any, ...], outputs: list[int]
) -> dict[int, Any]:
    """What the outputs should hold, by parameter."""
    import copy

    originals = [each.array if isinstance(each, TensorMap) else each for each in arguments]
    if any(isinstance(each, str) for each in originals):
        raise Error("a reference function needs the arguments as values, and one is a string")
    copies = copy.deepcopy(originals)
    answer = reference(*copies)
    if isinstance(answer, Mapping):
        return {index_of(kernel, key): value for key, value in answer.items()}
    if isinstance(answer, list | tuple):
        if len(answer) != len(outputs or arguments):
            raise Error("the reference's list needs an array or None for each argument")
        pairs = zip(outputs or range(len(answer)), answer, strict=True)
        return {index: value for index, value in pairs if value is not None}

    arrays = {i: array for i, each in enumerate(originals) if (array := as_array(each))}
    if answer is None:
        changed = [i for i in arrays if arrays[i].read() != need_array(copies[i]).read()]
        if not outputs and not changed:
            raise Error("the reference returned nothing, and changed none of its arguments")
        return {index: copies[index] for index in outputs or changed}
    outputs = outputs or [i for i in arrays if not kernel._parameters[i].points_to_const]
    if len(outputs) != 1:
        raise Error(
            f"the reference returned one array, and {kernel} can write to {len(outputs)}; "
            "give outputs=[NAME], or return a dict by the parameters' names"
        )
    return {outputs[0]: answer}


def save_expected(kernel: Kernel, expected: dict[int, Any], folder: str) -> dict[int, str]:
    paths = {}
    for index, value in expected.items():
        paths[index] = f"{folder}/the reference's {kernel._parameters[index].name or index}"
        array = as_array(value)
        if array is None:
            array = need_array(numpy().asarray(value))
        elif not array.is_contiguous:
            array = need_array(value.flatten())
        array.save(paths[index])
    return paths


@contextmanager
def inputs_folder(out: Path | None) -> Iterator[str]:
    """A sweep resumes only if its launch has the same words, and so the same paths."""
    if out is None:
        with scratch_folder() as folder:
            yield folder
        return
    import shutil

    folder = f"{os.fspath(out)}.ptxlab-inputs"
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make {folder}: {error.strerror}") from None
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def sweep(
    source: Source,
    parameters: Mapping[str, Iterable[object]],
    grid: Sizes | None = None,
    block: Sizes | None = None,
    *arguments: Any,
    kernel: str = "",
    reference: Callable[..., Any] | Mapping[str, object] | None = None,
    outputs: Sequence[int | str] = (),
    where: str | Sequence[str] = (),
    objective: str | None = None,
    strategy: Literal["exhaustive", "random", "guided"] = "exhaustive",
    budget: int | None = None,
    time_budget: float | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    repeats: int | None = None,
    cache: Cache | None = None,
    sample: int | None = None,
    shared: int | str | None = None,
    cluster: Sizes | None = None,
    cooperative: bool = False,
    timeout: float | None = None,
    max_instructions: int | None = None,
    jobs: int | None = None,
    out: Path | None = None,
    progress: bool | Progress | None = None,
    **options: Unpack[CompileOptions],
) -> Sweep:
    """Compiles, verifies and ranks a kernel's variants. The arrays stay as they are.

    Each parameter is a macro. `grid`, `block`, `shared` and `where` are expressions over them, such
    as "ceil(N/BLOCK)". `reference` gets copies of the arguments, and returns the right output or
    writes it in place. `progress` is shown in a terminal or a notebook; a function gets the
    variants done and planned, and whether the latest failed.
    """
    values = {}
    for name, choices in parameters.items():
        if isinstance(choices, str) or not isinstance(choices, Iterable):
            raise Error(f"parameter {name}: expected a list of values, and got {choices!r}")
        values[name] = [spelled(choice) for choice in choices]
    base = options_of(source, options)
    if "triton" in base:
        raise Error("a compiled Triton kernel has no macros to sweep", "unsupported")
    base |= {"parameters": values, "where": [where] if isinstance(where, str) else where}
    binder = some_kernel(base, kernel)
    if isinstance(source, Program):
        binder._variables = source._variables
    chosen = [
        index_of(binder, each) for each in ([outputs] if isinstance(outputs, str) else outputs)
    ]

    line = ProgressLine()
    if progress is None:
        progress = sys.stdout.isatty() or "ipykernel" in sys.modules
    report: Progress = progress if callable(progress) else line if progress else lambda *_: None
    with inputs_folder(out) as folder:
        launch = {"shared": shared, "cluster": cluster, "cooperative": cooperative}
        launch = {key: value for key, value in launch.items() if value is not None}
        how = binder._describe(grid, block, arguments, launch, folder)[0]
        how |= {"defines": base["defines"], "device": base.get("device"), "kernel": kernel}
        how |= {"outputs": chosen, "objective": objective, "strategy": strategy, "budget": budget}
        how |= {"time_budget": time_budget, "seed": seed, "rtol": rtol, "atol": atol, "jobs": jobs}
        how |= {"repeats": repeats, "cache": cache, "sample": sample, "timeout": timeout}
        how |= {"max_instructions": max_instructions, "out": out and os.fspath(out)}
        if isinstance(reference, Mapping):
            how["reference"] = {name: spelled(value) for name, value in reference.items()}
        elif reference is not None:
            expected = call_reference(reference, binder, arguments, chosen)
            how["expect"] = save_expected(binder, expected, folder)
        try:
            swept = _native.sweep(how, folder, report, lambda note: warn([note]))
        finally:
            line.end()
    return Sweep(swept)
