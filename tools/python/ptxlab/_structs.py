"""Lays out a struct that a kernel takes by value."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _native
from ._arrays import as_array, number_type_of, numpy
from ._errors import Error

Field = tuple[str, str, int, int]  # Its name, kind, offset and size, as the compiler has them.
Packed = tuple[bytes, list[tuple[int, _native.Array]]]


def pack(value: Any, size: int, find_fields: Callable[[], list[Field] | None]) -> Packed:
    if isinstance(value, bytes | bytearray | ctypes.Structure | ctypes.Union | ctypes.Array):
        return bytes(value), []
    if isinstance(value, complex):
        value = (value.real, value.imag)
    if isinstance(value, numpy().ndarray | numpy().generic):
        array = numpy().asarray(value)
        if array.nbytes != size:
            hint = "; C pads as a dtype with align=True does" if array.dtype.names else ""
            raise Error(f"the struct has {size} bytes, and the value {array.nbytes}{hint}")
        check_dtype(numpy().dtype((array.dtype, array.shape)), find_fields() or [])
        return array.tobytes(), []
    if not isinstance(value, tuple | list | Mapping):
        raise Error(f"it is a struct, and got {type(value).__name__}")
    fields = find_fields()
    if fields is None:
        raise Error("without CUDA source its members are not known; pass a structured NumPy scalar")
    if isinstance(value, Mapping):
        given = dict(leaves_of(value))
        if wrong := sorted(given.keys() ^ {name for name, *_ in fields}):
            raise Error(f"the struct has {names_of(fields)}; the value differs in {wrong[0]}")
        return fill(fields, [given[name] for name, *_ in fields], size)
    members = [member for _, member in leaves_of(value)]
    if len(members) != len(fields):
        raise Error(f"the struct has {names_of(fields)}, and got {len(members)} values")
    return fill(fields, members, size)


def names_of(fields: list[Field]) -> str:
    return ", ".join(name for name, *_ in fields[:12]) + (", ..." if len(fields) > 12 else "")


def leaves_of(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from leaves_of(member, f"{name}.{key}" if name else key)
    elif isinstance(value, tuple | list):
        for index, member in enumerate(value):
            yield from leaves_of(member, f"{name}[{index}]")
    else:
        yield name, value


def fill(fields: list[Field], members: Sequence[Any], size: int) -> Packed:
    data, arrays = bytearray(size), []
    for (name, kind, offset, width), member in zip(fields, members, strict=True):
        if to_number := number_type_of(type(member)):
            member = to_number(member)
        try:
            if kind == "pointer" and member is None:
                continue
            if kind == "pointer" and (array := as_array(member)):
                arrays.append((offset, array))
            elif kind == "raw" and isinstance(member, bytes) and len(member) == width:
                data[offset : offset + width] = member
            elif kind in ("i", "f", "bf") and isinstance(
                member, int if kind == "i" else int | float
            ):
                data[offset : offset + width] = _native.encode(f"{kind}{8 * width}", member)
            else:
                wanted = {"pointer": "an array or None", "raw": f"{width} bytes", "i": "an integer"}
                raise Error(f"expected {wanted.get(kind, 'a number')}, and got {member!r:.40}")
        except Error as error:
            raise Error(f"member {name}: {error}") from None
    return bytes(data), arrays


def numbers_of(dtype: Any, offset: int = 0) -> Iterator[tuple[int, Any]]:
    if dtype.names:
        for name in dtype.names:
            yield from numbers_of(dtype.fields[name][0], offset + dtype.fields[name][1])
    elif dtype.subdtype or dtype.kind == "c":
        part = dtype.base if dtype.subdtype else numpy().dtype(f"f{dtype.itemsize // 2}")
        for start in range(0, dtype.itemsize, part.itemsize):
            yield from numbers_of(part, offset + start)
    else:
        yield offset, dtype


def check_dtype(dtype: Any, fields: list[Field]) -> None:
    """A struct of the right size can still have other members."""
    numbers = dict(numbers_of(dtype))
    for name, kind, offset, width in fields:
        given = numbers.get(offset)
        kinds = {"f": "f", "bf": "V", "i": "biu", "pointer": "iu"}.get(kind)
        # The compiler describes a __half as the 16 bits that it holds.
        if kinds is None or (
            given is not None and given.itemsize == width and (given.kind in kinds or width == 2)
        ):
            continue
        wanted = "a pointer" if kind == "pointer" else f"{kind}{8 * width}"
        found = "nothing that starts" if given is None else given
        raise Error(f"member {name} is {wanted} at byte {offset}, and the dtype has {found} there")
