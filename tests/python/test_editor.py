import ast
from pathlib import Path

import numpy as np
import pytest
from conftest import SAXPY

import ptxlab
from ptxlab import ptx
from ptxlab.ptx import Builder, Operand


def test_round_trip_and_walk():
    text = ptxlab.compile(SAXPY).ptx
    module = ptx.parse(text)
    assert str(module) == text
    kernel = module.function("saxpy")
    fma = next(each for each in kernel.instructions if each.opcode == "fma")
    assert [user.mnemonic for user in fma.users] == ["st.global.f32"]
    assert fma.source.line == 3
    assert {fma: 1}[fma.writes[0].definitions[0]] == 1
    assert len(kernel.blocks) == 3


def test_edit(xy):
    module = ptx.parse(ptxlab.compile(SAXPY).ptx)
    fma = next(each for each in module.kernels[0].instructions if each.opcode == "fma")
    fma.set_operand(3, 0.5)
    with pytest.raises(ptxlab.Error):
        fma.set_mnemonic("fma.rn.s32")
    ptxlab.compile(module).kernel().launch(80, 128, 10240, 2.0, *xy)
    assert xy[1][3] == 6.5


def test_build():
    module = ptx.new_module()
    kernel = module.add_kernel("squares")
    out = kernel.add_parameter(".param .u64 out")
    code = Builder.at_end(kernel)
    lane = code.compute("mov.u32", "%tid.x")
    at = code.compute("mad.wide.u32", lane, 4, code.compute("ld.param.u64", Operand.address(out)))
    odd = code.compute("setp.ne.u32", code.compute("and.b32", lane, 1), 0)
    code.when(odd).emit("st.u32", Operand.address(at), code.compute("mul.lo.u32", lane, lane))
    code.emit("ret")
    x = np.zeros(6, "u4")
    ptxlab.compile(module).kernel().launch(1, 6, x)
    assert x.tolist() == [0, 1, 0, 9, 0, 25]


@pytest.mark.parametrize("module", [ptx, ptxlab._native])
def test_the_stubs_have_what_the_extension_has(module):
    def declared(body):
        return {
            getattr(each, "name", None) or each.target.id
            for each in body
            if isinstance(each, ast.ClassDef | ast.FunctionDef | ast.AnnAssign)
        }

    def public(names):
        return {name for name in names if not name.startswith("_")}

    stub = Path(ptxlab.__file__).with_name(module.__name__.split(".")[1] + ".pyi")
    body = ast.parse(stub.read_text()).body
    assert public(declared(body)) == public(dir(module))
    for each in body:
        if isinstance(each, ast.ClassDef):
            assert public(declared(each.body)) == public(dir(getattr(module, each.name)))
