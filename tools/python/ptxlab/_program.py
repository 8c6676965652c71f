"""Compiling."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import bytes_of, numpy
from ._errors import warn
from ._kernel import Kernel
from ._sources import CompileOptions, Options, Source, options_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Program:
    """The kernels of one source. `ptxlab.compile` makes it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._compilation = _native.compile(options)
        self._kernels: dict[str, Kernel] = {}
        self._variables: dict[str, bytes] = {}

    @property
    def ptx(self) -> str:
        return self._compilation.ptx

    @property
    def kernel_names(self) -> list[str]:
        """As in the PTX."""
        return self._compilation.kernel_names

    @property
    def device(self) -> str:
        """Where its kernels are launched: "cpu" or "gpu:N"."""
        return self._compilation.device

    @property
    def gpu(self) -> str:
        """The model that analyses assume, and that the CPU device poses as."""
        return self._compilation.gpu

    def kernel(self, name: str = "") -> Kernel:
        """By a plain or mangled name, or an instance such as "scale<float, 4>"; or the only one."""
        if name not in self._kernels:
            kind = Kernel
            if "triton" in self._options:
                from ._triton import TritonKernel

                kind = TritonKernel
            kernel = kind(self, name)
            if kernel._launcher.module is not self._compilation.module:
                for variable, value in self._variables.items():
                    kernel._launcher.module.set(variable, value)
            self._kernels[name] = kernel
        return self._kernels[name]

    def set(self, variable: str, value: Any) -> None:
        """Sets a `__device__` or `__constant__` variable, or the start of one, from an array."""
        data = bytes_of(variable, value)
        others = {kernel._launcher.module for kernel in self._kernels.values()}
        for module in others | {self._compilation.module}:
            module.set(variable, data)
        self._variables[variable] = data

    def get(self, variable: str, dtype: Any) -> Any:
        """A variable's present value, as a NumPy array."""
        return numpy().frombuffer(bytearray(self._compilation.module.get(variable)), dtype)

    def __repr__(self) -> str:
        name, count = self._options["source"][0], len(self.kernel_names)
        return f"<Program {name}: {count} kernel{'s' * (count != 1)} on {self.device}>"


def compile(source: Source, **options: Unpack[CompileOptions]) -> Program:
    """Compiles CUDA source, or takes PTX, a compiled file or Triton's compiled kernel.

    `source` is text or a path. Other options are those of the tool's flags: `defines`, `include`,
    `link`, `arch`, `nvrtc_options`, `nvcc_options`, `gpu` and `device`; and `name` for messages,
    `headers` as texts by their names, and `instances` of templates.
    """
    program = Program(options_of(source, options))
    warn(program._compilation.notes)
    return program
