"""The `%%ptxlab` cell of IPython and Jupyter."""

from __future__ import annotations

import argparse
import shlex
from typing import Any, NoReturn

from ._commands import annotate
from ._errors import Error
from ._program import compile
from ._reports import Listing


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"%%ptxlab: {message}\n{self.format_usage()}")


def parse(line: str) -> argparse.Namespace:
    parser = Parser("%%ptxlab", add_help=False)
    parser.add_argument("variable", nargs="?", default="program")
    parser.add_argument("-D", "--define", action="append", default=[], metavar="NAME[=VALUE]")
    parser.add_argument("-I", "--include", action="append", metavar="DIR")
    parser.add_argument("--nvrtc-option", action="append")
    parser.add_argument("-k", "--kernel")
    for flag in ("--arch", "--gpu", "--device", "--grid", "--block"):
        parser.add_argument(flag)
    parser.add_argument("--sass", action="store_true")
    parser.add_argument("-q", "--quiet", action="store_true")
    flags = parser.parse_args(shlex.split(line))
    if not flags.variable.isidentifier():
        parser.error(f"'{flags.variable}' cannot be a variable's name")
    return flags


def register(shell: Any) -> None:
    def ptxlab(line: str, cell: str) -> Listing | None:
        """Compiles the cell's CUDA source or PTX into a variable, and annotates it.

        %%ptxlab [VARIABLE] [-D NAME=VALUE] [-I DIR] [-k KERNEL] [--block SIZE] [--gpu MODEL]
                 [--sass] [--quiet]
        """
        flags = parse(line)
        # With an empty first line, the source's lines have the cell's numbers.
        program = shell.user_ns[flags.variable] = compile(
            "\n" + cell,
            defines=dict([*each.split("=", 1), "1"][:2] for each in flags.define),
            include=flags.include,
            nvrtc_options=flags.nvrtc_option,
            arch=flags.arch,
            gpu=flags.gpu,
            device=flags.device,
        )
        if flags.quiet:
            return None
        return annotate(program, flags.kernel, grid=flags.grid, block=flags.block, sass=flags.sass)

    shell.register_magic_function(ptxlab, "cell")
