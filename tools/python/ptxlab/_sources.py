"""Turns what a user gives as source, and the options for it, into what the extension takes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypedDict

from . import _native
from ._errors import Error
from .ptx import Module

if TYPE_CHECKING:
    from ._program import Program

Path: TypeAlias = str | os.PathLike[str]
Extent: TypeAlias = int | Sequence[int]
Options: TypeAlias = dict[str, Any]


class TritonKernel(Protocol):
    """What a launch of a `triton.jit` function returns."""

    asm: Any
    metadata: Any
    src: Any


Source: TypeAlias = "Path | bytes | Module | TritonKernel | Program"


class CompileOptions(TypedDict, total=False):
    name: str
    defines: Mapping[str, object]
    include: Sequence[Path]
    headers: Mapping[str, str]
    instances: Sequence[str]
    link: Sequence[Path | Module]
    arch: str
    nvrtc_options: Sequence[str]
    nvcc_options: Sequence[str]
    gpu: str
    device: str


def spelled(value: object) -> str:
    """As C spells it."""
    return str(int(value)) if isinstance(value, bool) else str(value)


def extent_words(what: str, value: Any) -> str | None:
    """Each side may be an expression too."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, tuple | list) and any(isinstance(side, str) for side in value):
        return ",".join(map(str, value))
    return ",".join(map(str, _native.extent(what, value)))


def is_triton(source: object) -> bool:
    return hasattr(source, "asm") and hasattr(source, "metadata")


def named_bytes(source: object, name: str | None) -> tuple[str, bytes]:
    if isinstance(source, Module):
        source = source.text
    # Every kernel has a brace or a line break, and few paths do.
    is_text = isinstance(source, str) and (not source or any(mark in source for mark in "{;\n"))
    if isinstance(source, str) and is_text:
        is_ptx = any(line.lstrip().startswith(".version") for line in source.splitlines())
        return name or ("kernel.ptx" if is_ptx else "kernel.cu"), source.encode()
    if isinstance(source, bytes):
        return name or "kernel", source
    if not isinstance(source, str | os.PathLike):
        hint = "; pass what its launch or warmup() returns" if hasattr(source, "warmup") else ""
        raise Error(f"expected source, PTX or a path, and got {type(source).__name__}{hint}")
    if os.fspath(source).endswith(".launch"):
        return os.fspath(source), b""  # The library reads a capture itself.
    try:
        with open(source, "rb") as file:
            return name or os.fspath(source), file.read()
    except OSError as error:
        raise Error(f"cannot read {os.fspath(source)}: {error.strerror}") from None


def options_of(source: Source | Options, given: CompileOptions) -> Options:
    """A program's own options come first, and those `given` change them."""
    from ._program import Program

    if unknown := sorted(given.keys() - CompileOptions.__optional_keys__):
        raise TypeError(f"got an unexpected keyword argument '{unknown[0]}'")
    changes: Options = {key: value for key, value in given.items() if value is not None}
    for key in ("include", "instances", "link", "nvrtc_options", "nvcc_options"):
        if isinstance(changes.get(key), str | os.PathLike):
            raise Error(f"{key}: expected a list, and got {changes[key]!r}")
    if "include" in changes:
        changes["include"] = [os.path.abspath(folder) for folder in changes["include"]]
    if "link" in changes:
        changes["link"] = [named_bytes(unit, None) for unit in changes["link"]]

    if isinstance(source, Program):
        base = source._options
    elif isinstance(source, dict) and "source" in source:
        base = source
    elif is_triton(source):
        from ._triton import triton_options

        base = triton_options(source)
    else:
        base = {"source": named_bytes(source, None)}
    if "name" in changes:
        changes["source"] = (changes.pop("name"), base["source"][1])
    if not isinstance(defines := changes.get("defines", {}), Mapping):
        raise Error(f"defines: expected a dict, and got {defines!r}")
    changes["defines"] = base.get("defines", {}) | {k: spelled(v) for k, v in defines.items()}
    return base | changes
