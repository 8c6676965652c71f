"""Triton's kernels. It compiles them without a GPU, and then the CPU device runs them."""

import numpy as np
import pytest

import ptxlab

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


@triton.jit
def softmax(x, y, stride, width, scale, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * stride + columns, columns < width, -float("inf")) * scale
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + tl.program_id(0) * width + columns, powers / tl.sum(powers, 0), columns < width)


@triton.jit
def product(a, b, c):
    c.store([tl.program_id(0) * 64, 0], tl.dot(a.load([tl.program_id(0) * 64, 0]), b.load([0, 0])))


@triton.jit
def doubling(x, rows):
    tiles = tl.make_tensor_descriptor(x, [rows, 64], [64, 1], [32, 64])
    tiles.store([tl.program_id(0) * 32, 0], 2 * tiles.load([tl.program_id(0) * 32, 0]))


def compiled(function, types, constants=None, aligned=(), arch=90, **options):
    signature = dict(zip(function.arg_names, types, strict=True))
    attributes = {(index,): [["tt.divisibility", 16]] for index in aligned}
    source = triton.compiler.ASTSource(function, signature, constants, attributes)
    return triton.compile(source, triton.backends.compiler.GPUTarget("cuda", arch, 32), options)


def test_softmax():
    types = ["*fp32", "*fp32", "i32", "i32", "fp32", "constexpr"]
    made = compiled(softmax, types, {"BLOCK": 256}, [0, 1, 2], 80, num_warps=8)
    assert ptxlab.annotate(made).kernels[0].block == [256, 1, 1]
    kernel = ptxlab.compile(made).kernel()
    x = np.random.default_rng(0).random((4, 256), "f4")[:, :200]
    expected = np.exp(2 * x) / np.exp(2 * x).sum(1, keepdims=True)
    for call, constants in ((kernel.launch, ()), (kernel.check, [256]), (kernel.profile, ())):
        y = np.zeros((4, 200), "f4")
        report = call((4,), None, x, y, 256, 200, 2, *constants)
        assert np.allclose(y, expected)
    assert report.totals.global_store_sectors == 4 * 200 * 4 / 32
    for launch, message in [
        ((4, 128, x, y, 256, 200, 2), "block of 256"),
        ((4, None, x, y, 256, 200, 2, 128), "BLOCK=256, and got 128"),
        ((4, None, x, y, 250, 200, 2), "stride.*multiple of 16"),
        ((4, None, x, y.astype("f2"), 256, 200, 2), "parameter y of softmax.*holds f16"),
        ((4, None, x, y), "takes 5 arguments, and got 2"),
    ]:
        with pytest.raises(ptxlab.Error, match=message):
            kernel.launch(*launch)
    with pytest.raises(ptxlab.Error, match="what its launch"):
        ptxlab.compile(softmax)


@pytest.mark.parametrize("arch", [80, 90])
def test_descriptors(arch):
    types = ["tensordesc<fp16[64,64]>"] * 2 + ["tensordesc<fp32[64,64]>"]
    kernel = ptxlab.compile(compiled(product, types, arch=arch)).kernel()
    a, b = (np.random.default_rng(0).integers(-3, 4, (rows, 64)).astype("f2") for rows in (128, 64))
    for call in (kernel.launch, kernel.check):
        c = np.zeros((128, 64), "f4")
        call(2, None, a, b, c)
        assert np.array_equal(c, a.astype("f4") @ b)


def test_scratch_memory():
    made = compiled(doubling, ["*fp32", "i32"], aligned=[0])
    assert made.metadata.global_scratch_size > 0
    x = np.ones((96, 64), "f4")
    ptxlab.compile(made).kernel().launch(3, None, x, 96)
    assert (x == 2).all()
