"""Reads, inspects, edits and writes PTX. The extension module defines all of this."""

import builtins
from typing import Final, Literal, TypeAlias

_Value: TypeAlias = Operand | Register | Variable | Label | Function | int | float | str
_Kind: TypeAlias = Literal[
    "reg",
    "special",
    "integer",
    "floating",
    "variable",
    "function",
    "label",
    "address",
    "vector",
    "list",
    "other",
]

class Location:
    file: Final[str]
    line: Final[int]
    column: Final[int]
    def __init__(self, file: str, line: int, column: int = 0) -> None: ...

class Register:
    name: Final[str]
    type: Final[str]
    definitions: Final[list[Instruction]]
    uses: Final[list[Instruction]]

class Variable:
    name: Final[str]
    space: Final[str]
    type: Final[str]
    bytes: Final[int]
    alignment: Final[int]

class Label:
    name: Final[str]
    instruction: Final[Instruction | None]

class Operand:
    kind: Final[_Kind]
    text: Final[str]
    value: Final[int]
    elements: Final[builtins.list[Operand]]
    is_negated: Final[bool]
    selector: Final[str]
    as_register: Final[Register | None]
    as_variable: Final[Variable | None]
    as_label: Final[Label | None]
    as_function: Final[Function | None]
    @staticmethod
    def address(base: _Value, offset: int = 0) -> Operand: ...
    @staticmethod
    def vector(*elements: _Value) -> Operand: ...
    @staticmethod
    def list(*elements: _Value) -> Operand: ...

class MemoryAccess:
    address: Final[Operand]
    space: Final[str]
    reads: Final[bool]
    writes: Final[bool]
    bytes: Final[int]

class Instruction:
    text: Final[str]
    mnemonic: Final[str]
    opcode: Final[str]
    modifiers: Final[list[str]]
    operands: Final[list[Operand]]
    guard: Final[Register | None]
    is_guard_negated: Final[bool]
    reads: Final[list[Register]]
    writes: Final[list[Register]]
    accesses: Final[list[MemoryAccess]]
    ends_block: Final[bool]
    is_collective: Final[bool]
    flops: Final[int]
    has_side_effects: Final[bool]
    users: Final[list[Instruction]]
    function: Final[Function]
    block: Final[Block]
    next: Final[Instruction | None]
    previous: Final[Instruction | None]
    line: Final[int]
    source: Final[Location | None]
    inlined_at: Final[list[Location]]
    is_removed: Final[bool]
    def has(self, modifier: str, /) -> bool: ...
    def definitions_of(self, register: Register, /) -> list[Instruction]: ...
    def replace(self, text: str, /) -> None: ...
    def set_mnemonic(self, mnemonic: str, /) -> None: ...
    def set_operand(self, index: int, operand: _Value, /) -> None: ...
    def set_guard(self, predicate: Register | None, negated: bool = False) -> None: ...
    def replace_reads(self, old: Register, new: Register, /) -> None: ...
    def replace_writes(self, old: Register, new: Register, /) -> None: ...
    def set_source(self, location: Location, /) -> None: ...
    def split_block(self) -> Block: ...
    def remove(self) -> None: ...

class Block:
    index: Final[int]
    instructions: Final[list[Instruction]]
    successors: Final[list[Block]]
    predecessors: Final[list[Block]]
    loop: Final[Loop | None]
    label: Final[Label | None]
    def dominates(self, other: Block, /) -> bool: ...

class Loop:
    header: Final[Block]
    blocks: Final[list[Block]]
    parent: Final[Loop | None]
    depth: Final[int]

class Function:
    name: Final[str]
    is_kernel: Final[bool]
    is_defined: Final[bool]
    module: Final[Module]
    parameters: Final[list[Variable]]
    results: Final[list[Variable]]
    variables: Final[list[Variable]]
    registers: Final[list[Register]]
    labels: Final[list[Label]]
    instructions: Final[list[Instruction]]
    blocks: Final[list[Block]]
    loops: Final[list[Loop]]
    def new_register(self, type: str, /) -> Register: ...
    def new_label(self, hint: str = "") -> Label: ...
    def add_parameter(self, declaration: str, /) -> Variable: ...
    def add_variable(self, declaration: str, /) -> Variable: ...
    def add_directive(self, directive: str, /) -> None: ...

class Module:
    text: Final[str]
    version: Final[str]
    target: Final[str]
    warnings: Final[list[str]]
    functions: Final[list[Function]]
    kernels: Final[list[Function]]
    variables: Final[list[Variable]]
    def verify(self) -> None: ...
    def function(self, name: str, /) -> Function: ...
    def new_name(self, hint: str, /) -> str: ...
    def add_kernel(self, name: str, /) -> Function: ...
    def add_function(self, heading: str, /) -> Function: ...
    def add_variable(self, declaration: str, /) -> Variable: ...

class Builder:
    function: Final[Function]
    @staticmethod
    def before(instruction: Instruction, /) -> Builder: ...
    @staticmethod
    def after(instruction: Instruction, /) -> Builder: ...
    @staticmethod
    def at_start(place: Function | Block, /) -> Builder: ...
    @staticmethod
    def at_end(place: Function | Block, /) -> Builder: ...
    def emit(self, mnemonic: str, /, *operands: _Value) -> Instruction: ...
    def compute(self, mnemonic: str, /, *sources: _Value) -> Register: ...
    def insert(self, text: str, /) -> list[Instruction]: ...
    def place(self, label: Label, /) -> None: ...
    def move(self, instruction: Instruction, /) -> None: ...
    def copy(self, instruction: Instruction, /) -> Instruction: ...
    def when(self, predicate: Register, /) -> Builder: ...
    def unless(self, predicate: Register, /) -> Builder: ...
    def set_source(self, location: Location, /) -> None: ...

def parse(text: str, name: str = "<ptx>") -> Module: ...
def new_module(target: str = "sm_75", version: str = "9.0") -> Module: ...
