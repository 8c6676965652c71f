"""PyTorch, CuPy, JAX and Triton on a GPU."""

import numpy as np
import pytest

import ptxlab

pytestmark = pytest.mark.usefixtures("gpu")

SOURCE = """
__global__ void address_of(const float* x, unsigned long long* out) { *out = (size_t)x; }
__global__ void late_copy(const float* from, float* to) {
  float value = from[threadIdx.x];
  for (long long start = clock64(); clock64() - start < 40000000;) {}
  to[threadIdx.x] = value;
}
struct Pair { int key; float value; };
__global__ void scale(Pair* pairs) { pairs[threadIdx.x].value *= pairs[threadIdx.x].key; }
"""
CYCLES = 100_000_000  # About 50 ms.


@pytest.fixture
def kernels():
    program = ptxlab.compile(SOURCE)
    # Loading a kernel may wait for the device, which would hide a wrong stream.
    program.kernel("late_copy").launch(1, 1, np.zeros(1, "f4"), np.zeros(1, "f4"))
    return program.kernel


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.cuda._sleep(1)
    (torch.zeros(32, device="cuda").fill_(1) + 1).cpu()
    return torch


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def address_of(kernels, array):
    out = np.zeros(1, "u8")
    kernels("address_of").launch(1, 1, array, out)
    return out[0]


def test_torch_is_not_copied(kernels, torch):
    x = torch.zeros(8, device="cuda", requires_grad=True)
    assert address_of(kernels, x[2:]) == x.data_ptr() + 8
    with pytest.raises(ptxlab.Error, match=r"\(x\).*holds bf16"):
        address_of(kernels, x.bfloat16())
    with pytest.raises(ptxlab.Error, match=r"\(x\).*not contiguous"):
        address_of(kernels, x[::2])


def test_torch_stream(kernels, torch):
    x, y = torch.zeros(2, 32, device="cuda")
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(CYCLES)
        x.fill_(3)
        kernels("late_copy").launch(1, 32, x, y)
        assert not stream.query()
        assert (y + 1).cpu().tolist() == [4] * 32


def test_named_stream(kernels, torch):
    x, y = torch.zeros(2, 32, device="cuda")
    stream = torch.cuda.Stream()
    torch.cuda._sleep(CYCLES)
    x.fill_(3)
    kernels("late_copy").launch(1, 32, x, y, stream=stream)
    assert not stream.query()
    stream.synchronize()
    assert y.cpu().tolist() == [3] * 32


def test_torch_graph(saxpy, torch):
    x, y = torch.ones(2, 32, device="cuda")
    saxpy.launch(1, 32, 32, 1.0, x, y)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        saxpy.launch(1, 32, 32, 2.0, x, y)
    for _ in range(3):
        graph.replay()
    assert y.cpu().tolist() == [8] * 32


def test_torch_on_the_host(saxpy, torch):
    x, y = torch.ones(32), torch.ones(32).pin_memory()
    saxpy.launch(1, 32, 32, 2.0, x, y)
    assert y.tolist() == [3] * 32


def test_cupy(kernels, cupy):
    x, y = cupy.zeros((2, 32), "f4")
    assert address_of(kernels, y) == y.data.ptr
    (y + 1).get()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x.fill(3)
        kernels("late_copy").launch(1, 32, x, y)
        assert not stream.done
        assert (y + 1).get().tolist() == [4] * 32
    pair = np.dtype([("key", "i4"), ("value", "f4")])
    pairs = cupy.asarray(np.array([(3, 2.0)], pair).view("u1")).view(pair)
    kernels("scale").launch(1, 1, pairs)
    assert pairs.get()["value"][0] == 6


def test_two_libraries_on_two_streams(kernels, torch, cupy):
    x, y = torch.zeros(32, device="cuda"), cupy.zeros(32, "f4")
    (y + 1).get()
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        torch.cuda._sleep(CYCLES)
        x.fill_(3)
        kernels("late_copy").launch(1, 32, x, y)
        assert (y + 1).get().tolist() == [4] * 32


def test_jax(kernels, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    count = jax.jit(lambda x: jax.lax.fori_loop(0, 5000, lambda _, sum: sum + 1, x))
    y = jax.numpy.zeros(32)
    assert address_of(kernels, y) == y.unsafe_buffer_pointer()
    kernels("late_copy").launch(1, 32, count(y), y)
    assert (y + 1).tolist() == [5001] * 32


def test_instruments(saxpy, torch):
    x = torch.arange(10240.0, device="cuda")
    y = 5 * x - 1
    report = saxpy.profile(80, 128, 10240, 2.0, x, y)
    assert (report.totals.global_load_sectors, y[3].item()) == (2560, 20)
    assert "CPU" not in report.device
    timed = saxpy.bench(80, 128, 10240, 2.0, x, y)
    assert 0.5 < timed.time_us < 10
    assert (timed.timer, y[3].item()) == ("cupti", 20)
    assert (
        len(saxpy.profile(80, 128, 10240, 0, x, y, timeline=True).kernels[0].timeline.blocks) == 80
    )
    # The element is inside PyTorch's allocation, but outside the view.
    for device in ("cpu", "gpu"):
        findings = saxpy.check(80, 128, 10240, 2.0, x[:-1], y, device=device).findings
        assert [finding.kind for finding in findings] == ["out-of-bounds"]


def test_sweep(torch):
    source = """#include <cuda_bf16.h>
    __global__ void twice(const __nv_bfloat16* x, __nv_bfloat16* y) {
      int i = blockIdx.x * BLOCK + threadIdx.x;
      y[i] = x[i] + x[i];
    }"""
    x = torch.rand(1 << 22, device="cuda").bfloat16()
    launch = (f"{len(x)}/BLOCK", "BLOCK", x, torch.zeros_like(x))
    results = ptxlab.sweep(source, {"BLOCK": [32, 256]}, *launch, reference=lambda x, y: 2 * x)
    assert results.best == {"BLOCK": 256}
    assert pytest.importorskip("pandas").DataFrame(results.rows).time_ms.is_monotonic_increasing


def test_triton_gives_the_same_bytes(torch):
    from test_triton import product, softmax
    from triton.tools.tensor_descriptor import TensorDescriptor

    x = torch.randn(64, 1024, device="cuda")[:, :1000]
    theirs, ours = torch.zeros(2, 64, 1000, device="cuda")
    kernel = ptxlab.compile(softmax[(64,)](x, theirs, 1024, 1000, 0.5, BLOCK=1024)).kernel()
    for call in (kernel.launch, kernel.check, kernel.profile):
        call((64,), None, x, ours.zero_(), 1024, 1000, 0.5)
        assert torch.equal(ours, theirs)
    assert 0.5 < kernel.bench(64, None, x, ours, 1024, 1000, 0.5).time_us < 20

    a, b = (torch.randn(rows, 64, device="cuda").half() for rows in (256, 64))
    theirs, ours = torch.zeros(2, 256, 64, device="cuda")
    a, b, c, d = (TensorDescriptor.from_tensor(each, [64, 64]) for each in (a, b, theirs, ours))
    kernel = ptxlab.compile(product[(4,)](a, b, c)).kernel()
    for call in (kernel.launch, kernel.check, kernel.profile):
        ours.zero_()
        call(4, None, a, b, d)
        assert torch.equal(ours, theirs)


@pytest.mark.filterwarnings("ignore")
def test_beside_pytorchs_profiler(saxpy, torch):
    """It comes last, as that profiler leaves CUPTI counting the host's cycles."""
    x = torch.ones(1 << 26, device="cuda")
    launch = (1 << 18, 256, 1 << 26, 0.0, x, x)
    before = saxpy.bench(*launch).time_us
    with torch.profiler.profile() as profile:
        with pytest.raises(ptxlab.Error, match="PyTorch's profiler"):
            saxpy.bench(*launch)
        saxpy.launch(*launch)
        torch.cuda.synchronize()
    assert "saxpy" in [event.name for event in profile.events()]
    assert saxpy.bench(*launch).time_us == pytest.approx(before, rel=0.1)
