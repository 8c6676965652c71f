"""Describes the values that the extension has no quick way to read."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Error

if TYPE_CHECKING:
    from ._kernel import Kernel

LEGACY_STREAM = 1
DLPACK_GPUS = (2, 13)  # CUDA's device memory, and its managed memory.


class TensorMap:
    """A `CUtensorMap` of an array, for the bulk copies of sm_90 and later.

    Sizes are in C's order. `swizzle` is in bytes. `strides` are in elements, and leave out the last
    dimension.
    """

    def __init__(
        self,
        array: Any,
        box: Sequence[int],
        *,
        swizzle: int = 0,
        shape: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
    ) -> None:
        self.array = array
        self.layout = {"box": box, "swizzle": swizzle, "shape": shape, "strides": strides}


def numpy() -> Any:
    """Importing it takes longer than importing ptxlab, so that waits until it is needed."""
    return importlib.import_module("numpy")


def current_stream_of(kind: type) -> Callable[[int], Any] | None:
    """For a library that has a current stream, and does not tell it through DLPack."""
    cupy = sys.modules.get("cupy")
    return cupy.cuda.get_current_stream if cupy and issubclass(kind, cupy.ndarray) else None


def stream_handle(stream: Any) -> int:
    if protocol := getattr(stream, "__cuda_stream__", None):
        return int((protocol() if callable(protocol) else protocol)[1])
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise Error(f"stream: expected a CUDA stream or its handle, and got {type(stream).__name__}")


def from_interface(value: Any, interface: dict[str, Any], on_gpu: bool) -> _native.Array:
    dtype = numpy().dtype(getattr(value, "dtype", interface["typestr"]))
    if dtype.hasobject or not dtype.isnative:
        raise Error(f"a kernel cannot read an array of {dtype}")
    element, other = "u8", str(dtype)
    if dtype.name == "bfloat16":
        element, other = "bf16", ""
    elif dtype.kind in "iuf" and dtype.itemsize <= 8 and not dtype.name.startswith("float8"):
        element, other = f"{dtype.kind}{8 * dtype.itemsize}", ""
    elif dtype.kind == "c" and dtype.itemsize <= 16:
        element = f"f{4 * dtype.itemsize}"
    address, read_only = interface["data"]
    return _native.Array.from_interface(
        {
            "owner": value,
            "address": address,
            "read_only": bool(read_only),
            "on_gpu": on_gpu,
            "type": element,
            "other_type": other,
            "item_bytes": dtype.itemsize,
            "shape": interface["shape"],
            "strides": interface.get("strides"),
            "stream": interface.get("stream"),
            "follows_stream": interface.get("stream") is not None,
        }
    )


def as_array(value: Any) -> _native.Array | None:
    """None if it is no array."""
    if array := _native.Array.from_known_library(value):
        return array
    if isinstance(value, numpy().ndarray):
        return from_interface(value, value.__array_interface__, False)
    try:
        if hasattr(value, "__dlpack__") and not current_stream_of(type(value)):
            if value.__dlpack_device__()[0] in DLPACK_GPUS:
                return _native.Array.from_capsule(value.__dlpack__(stream=LEGACY_STREAM))
            return _native.Array.from_capsule(value.__dlpack__())
        if interface := getattr(value, "__cuda_array_interface__", None):
            return from_interface(value, interface, True)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"its library cannot share it: {error}") from error
    return None


def need_array(value: Any) -> _native.Array:
    array = as_array(value)
    if array is None:
        raise Error(f"expected an array, and got {type(value).__name__}")
    return array


def number_type_of(kind: type) -> type | None:
    """Python's own for NumPy's scalars, and for those that other packages add, such as bfloat16."""
    module = numpy()
    if not issubclass(kind, module.generic):
        return float if issubclass(kind, float) else None
    if issubclass(kind, module.integer | module.bool_):
        return int
    return float if "float" in kind.__name__ else None


def adapt(value: Any, kernel: Kernel, index: int) -> Any:
    """An array, or a struct's bytes with the arrays that it points to."""
    parameter = kernel._parameters[index]
    try:
        if isinstance(value, TensorMap):
            return need_array(value.array).with_map(value.layout)
        if parameter.is_struct:
            from ._structs import pack

            return pack(value, parameter.size, lambda: kernel._fields(index))
        if array := as_array(value):
            return array
        raise Error(f"expected a number or an array, and got {type(value).__name__}")
    except Error as error:
        raise Error(f"{parameter.label}: {error}", error.kind) from error.__cause__


def bytes_of(name: str, value: Any) -> bytes:
    """A variable's value. A number of Python's would not say how wide it is."""
    if isinstance(value, numpy().ndarray | numpy().generic):
        return bytes(value.tobytes())
    array = as_array(value)
    if array is None or not array.is_contiguous:
        raise Error(f"{name}: expected a contiguous array or a NumPy scalar, such as float32(2)")
    return array.read()
