"""Launches Triton's compiled kernels as Triton's own launcher does. This never imports Triton."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._arrays import TensorMap, numpy
from ._errors import Error
from ._kernel import Kernel
from ._sources import Extent, Options

if TYPE_CHECKING:
    from ._program import Program

ELEMENTS = {"fp16": "f16", "fp32": "f32", "fp64": "f64", "i1": "u8", "u1": "u8"}


def triton_options(compiled: Any) -> Options:
    made = compiled.metadata
    if "ptx" not in compiled.asm:
        raise Error(f"Triton compiled {made.name} for {made.target.backend}, so it has no PTX")
    options = {
        "source": (f"{made.name}.ptx", compiled.asm["ptx"].encode()),
        "triton": compiled,
        "gpu": _native.model_for(made.target.arch),
        "block": str(32 * made.num_warps),
        "shared": str(made.shared),
    }
    if not getattr(made, "enable_fp_fusion", True):
        options["nvrtc_options"] = ["--fmad=false"]
    return options


class Leaf(NamedTuple):
    """An argument, or a member of a tuple that is one."""

    path: tuple[int, ...]
    name: str
    kind: str


def leaves_of(path: tuple[int, ...], name: str, kind: Any) -> Iterator[Leaf]:
    if isinstance(kind, str):
        yield Leaf(path, name, kind)
        return
    for index, member in enumerate(kind):
        yield from leaves_of((*path, index), f"{name}[{index}]", member)


class TritonKernel(Kernel):
    """It takes the arguments of the `triton.jit` function, with or without its constexprs."""

    def __init__(self, program: Program, name: str) -> None:
        super().__init__(program, name)
        compiled = self._options["triton"]
        source, self._made = compiled.src, compiled.metadata
        self._names = list(source.signature)
        function = getattr(source, "fn", None)
        self._constants = getattr(source, "constants", {})
        # Triton also makes a constant of an argument that was 1 or None, which is still passed.
        fixed = {p.name for p in getattr(function, "params", ()) if p.is_constexpr}
        self._passed = [i for i, each in enumerate(self._names) if each not in fixed]
        order = getattr(function, "arg_names", self._names)
        self._paths = [(order.index(each),) for each in self._names]
        self._leaves = [
            leaf
            for index, (each, kind) in enumerate(source.signature.items())
            for leaf in leaves_of((index,), str(each), kind)
        ]
        self._maps = list(getattr(self._made, "tensordesc_meta", None) or ())
        self._scratch = [
            getattr(self._made, f"{kind}_scratch_size", 0) for kind in ("global", "profile")
        ]
        self._declare(getattr(source, "attrs", {}))

        made = self._made
        self._threads, self._shared = 32 * made.num_warps, made.shared
        self._no_scratch = [None] * len(self._scratch)
        self._shape = {
            "cluster": made.num_ctas,
            "cooperative": bool(getattr(made, "launch_cooperative_grid", False)),
            "programmatic": bool(getattr(made, "launch_pdl", False)),
        }
        # Most kernels take their arguments as they come.
        kinds = [source.signature[self._names[index]] for index in self._passed]
        self._is_plain = (
            all(isinstance(k, str) and not k.startswith(("constexpr", "tensordesc")) for k in kinds)
            and len(kinds) + len(self._scratch) == len(self._parameters)
            and not any(self._scratch)
            and [*self._shape.values()] == [1, False, False]
        )

    def _key(self, leaf: Leaf) -> tuple[int, ...]:
        """By which Triton lists its constants and attributes."""
        return self._paths[leaf.path[0]] + leaf.path[1:]

    def _declare(self, attributes: dict[tuple[int, ...], Any]) -> None:
        known: list[Options] = []
        for leaf in self._leaves:
            if leaf.kind == "constexpr":
                continue
            if leaf.kind.startswith("tensordesc"):
                rank = re.findall(r"\[(.*?)\]", leaf.kind)[0].count(",") + 1
                known += [{"name": leaf.name}] * (1 + 2 * rank if self._maps else 2 + 4 * rank)
                continue
            element = leaf.kind.lstrip("*k")
            known.append(
                {
                    "name": leaf.name,
                    "is_pointer": leaf.kind.startswith("*"),
                    "type": "u8" if element.startswith("fp8") else ELEMENTS.get(element, element),
                    "multiple_of": dict(attributes.get(self._key(leaf), ())).get("tt.divisibility"),
                }
            )
        self._scratch = self._scratch[: len(self._parameters) - len(known)]
        if len(known) + len(self._scratch) != len(self._parameters):
            raise Error(
                f"{self.name} has {len(self._parameters)} parameters, where this version of Triton "
                f"was expected to give it {len(known)} and up to two for scratch memory",
                "unsupported",
            )
        for index, parts in enumerate(known):
            label = f"parameter {parts['name']} of {self.name}"
            self._launcher.declare(index, parts | {"label": label})
        self._parameters = self._launcher.parameters

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(str(self._names[i]) for i in self._passed)})"

    def launch(
        self, grid: Extent, block: Extent | None, /, *arguments: Any, **options: Any
    ) -> None:
        """As `Kernel.launch`. The grid counts programs, and the block can be None."""
        if self._is_plain and block is None and not options and len(arguments) == len(self._passed):
            self._launch(grid, self._threads, *arguments, *self._no_scratch, shared=self._shared)
            return
        grid, block, arguments, options = self._expand(grid, block, arguments, options)
        self._launch(grid, block, *arguments, **options)

    def _expand(
        self, grid: Any, block: Any, arguments: tuple[Any, ...], options: Options
    ) -> tuple[Any, Any, tuple[Any, ...], Options]:
        threads, blocks = self._threads, self._made.num_ctas
        if block is not None and _native.extent("block", block) != (threads, 1, 1):
            raise Error(f"{self.name} was compiled for a block of {threads}; pass that, or None")
        x, y, z = _native.extent("grid", grid)
        values = self._flatten(arguments)
        for size in self._scratch:
            values.append(numpy().zeros(x * y * z * blocks * size, "u1") if size else None)
        own = self._shape | {key: value for key, value in options.items() if value is not None}
        own["shared"] = max(self._shared, options.get("shared", 0))
        return (x * blocks, y, z), threads, tuple(values), own

    def _flatten(self, arguments: tuple[Any, ...]) -> list[Any]:
        if len(arguments) == len(self._names):
            given = dict(enumerate(arguments))
        elif len(arguments) == len(self._passed):
            given = dict(zip(self._passed, arguments, strict=True))
        else:
            raise Error(f"{self} takes {len(self._passed)} arguments, and got {len(arguments)}")
        values: list[Any] = []
        maps = iter(self._maps)
        for leaf in self._leaves:
            if leaf.path[0] not in given:
                continue
            value = given[leaf.path[0]]
            for index in leaf.path[1:]:
                value = value[index]
            if leaf.kind == "constexpr":
                self._check_constant(leaf, value)
            elif leaf.kind.startswith("tensordesc"):
                values += self._descriptor(leaf, value, next(maps, None))
            else:
                values.append(value)
        return values

    def _check_constant(self, leaf: Leaf, value: Any) -> None:
        constant = self._constants.get(self._key(leaf), value)
        if value is not constant and (constant is None or value != constant):
            raise Error(
                f"{self.name} was compiled for {leaf.name}={constant}, and got {value!r:.40}"
            )

    def _descriptor(self, leaf: Leaf, value: Any, made: dict[str, Any] | None) -> list[Any]:
        """From Triton's `TensorDescriptor`, or from a whole array."""
        if hasattr(value, "block_shape"):
            base, shape, strides = value.base, [*value.shape], [*value.strides]
        elif hasattr(value, "shape"):
            base, shape, strides = value, [*value.shape], None
        else:
            raise Error(f"parameter {leaf.name} of {self.name}: expected a tensor descriptor")
        dense = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        pads_with_nan = getattr(value, "padding", "zero") == "nan"
        sizes = [*shape, *(strides or dense)]
        if made is None:
            return [base, *sizes, pads_with_nan, *sizes]
        if pads_with_nan or made["fp4_padded"]:
            raise Error(f"{leaf.name}: a descriptor with padding is not supported", "unsupported")
        described = TensorMap(
            base,
            made["block_size"],
            swizzle=(0, 32, 64, 128)[made["swizzle"]],
            shape=shape,
            strides=strides[:-1] if strides and strides != dense else None,
        )
        return [described, *sizes]
