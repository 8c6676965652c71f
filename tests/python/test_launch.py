"""Launches with host arrays, on a GPU if there is one."""

import ctypes
import threading

import numpy as np
import pytest

import ptxlab

ARGUMENTS = """struct P { char tag; double scale; int at[2]; };
struct View { float* data; int n; };
__global__ void scalars(signed char c, unsigned u, long long l, double d, bool b, double* out) {
  out[0] = c; out[1] = u; out[2] = l; out[3] = d; out[4] = b;
}
__global__ void by_value(P p, double* out) { *out = p.tag + p.scale * (p.at[0] - p.at[1]); }
__global__ void by_pointer(P* p) { p[threadIdx.x].scale *= p[threadIdx.x].at[1]; }
__global__ void viewed(View v) { v.data[threadIdx.x] += v.n; }
__global__ void shift(const int* from, int* to) {
  int v = from[threadIdx.x];
  __syncthreads();
  to[threadIdx.x] = v + 100;
}
__global__ void maybe(const int* from, int* to) { *to = from ? *from : -1; }
__global__ void wide(float4* v) { v->w = v->x; }
template <class T, int K> __global__ void times(T* x) { x[threadIdx.x] *= K; }
"""
P = np.dtype([("tag", "i1"), ("scale", "f8"), ("at", "i4", 2)], align=True)


@pytest.fixture(scope="module")
def program():
    return ptxlab.compile(ARGUMENTS)


@pytest.fixture(params=["launch", "check"])
def run(request, program):
    """The instruments get their arguments by another way than a launch does."""
    return lambda name, *launch: getattr(program.kernel(name), request.param)(*launch)


def test_saxpy(saxpy, xy):
    saxpy.launch(80, 128, 10240, 2.0, *xy)
    assert np.array_equal(xy[1], 7 * np.arange(10240) - 1)
    saxpy.launch((80, 1), [np.int64(128)], np.int32(1), np.float32(0.5), xy[0] + 4, xy[1])
    assert xy[1][0] == 1


def test_scalars(run):
    out = np.zeros(5)
    run("scalars", 1, 1, -3, 2**32 - 1, -(2**40), 1 / 3, True, out)
    assert out.tolist() == [-3, 2**32 - 1, -(2**40), 1 / 3, 1]


def test_half(on_cpu):
    source = "#include <cuda_fp16.h>\n__global__ void k(__half h, float* out) { *out = h; }"
    kernel, out = on_cpu(source).kernel(), np.zeros(1, "f4")
    untyped = on_cpu(on_cpu(source.replace("__global__", 'extern "C" __global__')).ptx).kernel()
    for call, h in [(kernel.launch, 0.1), (kernel.check, 0.1), (untyped.launch, np.float16(0.1))]:
        call(1, 1, h, out)
        assert out[0] == 1638 / 16384
        out[0] = 0


class CP(ctypes.Structure):
    _fields_ = [("tag", ctypes.c_byte), ("scale", ctypes.c_double), ("at", ctypes.c_int * 2)]


@pytest.mark.parametrize(
    "value",
    [
        np.array((3, 0.5, (9, 1)), P)[()],
        (3, 0.5, (9, 1)),
        {"scale": 0.5, "tag": 3, "at": [9, 1]},
        CP(3, 0.5, (9, 1)),
    ],
)
def test_struct(run, value):
    out = np.zeros(1)
    run("by_value", 1, 1, value, out)
    assert out[0] == 7


def test_structs_and_arrays_within_each_other(run):
    records = np.array([(0, 2.0, (0, 3)), (0, 5.0, (0, -1))], P)
    run("by_pointer", 1, 2, records)
    assert records["scale"].tolist() == [6, -5]
    data = np.ones(4, "f4")
    run("viewed", 1, 4, {"data": data, "n": 2})
    assert data.tolist() == [3] * 4


def test_views_of_one_array_share_memory(run):
    x = np.arange(5, dtype="i4")
    run("shift", 1, 4, x[1:], x[:4])
    assert x.tolist() == [101, 102, 103, 104, 4]
    run("shift", 1, 5, x, x)
    assert x.tolist() == [201, 202, 203, 204, 104]


def test_none_and_read_only(run):
    to, fixed = np.zeros(1, "i4"), np.frombuffer(b"\7\0\0\0", "i4")
    run("maybe", 1, 1, None, to)
    assert to[0] == -1
    run("maybe", 1, 1, fixed, to)
    assert to[0] == 7
    with pytest.raises(ptxlab.Error, match=r"parameter 1 \(to\) of maybe.*read-only"):
        run("maybe", 1, 1, None, fixed)
    assert fixed[0] == 7


def test_template(run):
    x = np.ones(2, "i2")
    run("times<short, 3>", 1, 2, x)
    assert x.tolist() == [3, 3]


def test_dlpack_on_the_host(saxpy, xy):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    saxpy.launch(80, 128, 10240, 2.0, *map(Foreign, xy))
    assert xy[1][3] == 20


F = np.zeros(8, "f4")


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ((1, 1, 1, 2.0, F), r"saxpy\(n, a, x, y\) takes 4 arguments, and got 3"),
        ((1, 1, 1, 2.0, np.zeros(8), F), r"parameter 2 \(x\) of saxpy: .* f32, .* holds f64"),
        ((1, 1, 1, 2.0, F, F.view("i4")), r"\(y\).* f32, .* holds i32"),
        ((1, 1, 1, 2.0, F, F[::2]), r"\(y\).*not contiguous"),
        ((1, 1, 1, 2.0, F, F.reshape(2, 4).T), r"\(y\).*not contiguous"),
        ((1, 1, 1, 2.0, F.astype(">f4"), F), r"\(x\).*>f4"),
        ((1, 1, 1.5, 2.0, F, F), r"\(n\).*integer, and got the float 1.5"),
        ((1, 1, 2**32, 2.0, F, F), r"\(n\).*4294967296 does not fit"),
        ((1, 1, 2**80, 2.0, F, F), r"\(n\).*64 bits"),
        ((1, 1, F, 2.0, F, F), r"\(n\).*no pointer, and got an array"),
        ((1, 1, None, 2.0, F, F), r"\(n\).*got None"),
        ((1, 1, 1, 2.0, 8, F), r"\(x\).*pointer, and got the number 8"),
        ((1, 1, 1, 2.0, [1.0], F), r"\(x\).*got list"),
        ((0, 1, 1, 2.0, F, F), "the grid must be .* and is 0"),
        ((2.5, 1, 1, 2.0, F, F), "the grid must be .* and is 2.5"),
        ((1, (1, 1, 1, 1), 1, 2.0, F, F), "the block must be"),
        ((1, 2048, 1, 2.0, F, F), "2048 threads"),
    ],
)
@pytest.mark.parametrize("method", ["launch", "check"])
def test_wrong_calls(saxpy, method, launch, message):
    with pytest.raises(ptxlab.Error, match=message) as raised:
        getattr(saxpy, method)(*launch)
    assert raised.value.kind == "usage"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.zeros((), [("tag", "i1"), ("scale", "f8"), ("at", "i4", 2)]), "24 bytes.*17.*align"),
        (np.zeros(3, "i8"), "member tag is i8 at byte 0, and the dtype has int64"),
        ((1, 2.0), r"has tag, scale, at\[0\], at\[1\], and got 2"),
        ({"tag": 1, "scael": 2.0, "at": (1, 2)}, "differs in scael"),
        ((1.5, 2.0, 1, 2), "member tag: expected an integer"),
        ((300, 2.0, 1, 2), "member tag: 300 does not fit"),
        (4, "24 bytes of no stated type"),
    ],
)
def test_wrong_structs(program, value, message):
    with pytest.raises(ptxlab.Error, match=r"parameter 0 \(p\) of by_value: .*" + message):
        program.kernel("by_value").launch(1, 1, value, np.zeros(1))


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("launch", "shared", -1),
        ("launch", "timeout", "1"),
        ("check", "timeout", -1),
        ("profile", "sample", 0),
        ("trace", "max_steps", 10**6),
        ("check", "clock", "fast"),
    ],
)
def test_wrong_options(saxpy, method, option, value):
    with pytest.raises(ptxlab.Error, match=f"^{option}"):
        getattr(saxpy, method)(1, 1, 1, 2.0, F, F, **{option: value})


def test_launch_is_the_same_through_its_class(saxpy, xy):
    ptxlab.Kernel.launch(saxpy, 80, 128, 10240, 2.0, *xy)
    assert xy[1][3] == 20
    with pytest.raises(TypeError, match="'shard'"):
        saxpy.launch(80, 128, 10240, 2.0, *xy, shard=4)


def test_vector_pointer(program):
    v = np.array([4, 0, 0, 0], "f4")
    program.kernel("wide").launch(1, 1, v)
    assert v[3] == 4
    with pytest.raises(ptxlab.Error, match="f32, and the array holds f64"):
        program.kernel("wide").launch(1, 1, np.zeros(4))


def test_variables():
    program = ptxlab.compile("""__constant__ int step[2]; __device__ int total;
        __global__ void add(int* out) { *out = total += step[1]; }""")
    program.set("step", np.array([0, 5], "i4"))
    out = np.zeros(1, "i4")
    for _ in range(2):
        program.kernel().launch(1, 1, out)
    assert program.get("total", "i4").tolist() == [10]
    program.kernel().check(1, 1, out)
    assert out[0] == 5
    with pytest.raises(ptxlab.Error, match="total has 4 bytes, and the value 8"):
        program.set("total", np.float64(1))


def test_large_shared_memory():
    kernel = ptxlab.compile("""extern __shared__ int s[];
        __global__ void k(int* out) { s[16000] = 9; __syncthreads(); *out = s[16000]; }""").kernel()
    out = np.zeros(1, "i4")
    kernel.launch(1, 1, out, shared=64 << 10)
    assert out[0] == 9


def test_printf(on_cpu, capsys):
    on_cpu('__global__ void k(int n) { printf("n=%d\\n", n); }').kernel().launch(1, 1, 42)
    assert capsys.readouterr().out == "n=42\n"


def test_the_cpu_device_recovers(on_cpu):
    program = on_cpu("""__global__ void put(int* x, int at) { x[at] = 1; }
        __global__ void spin(volatile int* x) { while (*x == 0) ++x[1]; }""")
    x = np.zeros(4, "i4")
    with pytest.raises(ptxlab.Error, match="kernel.cu:1"):
        program.kernel("put").launch(1, 1, x, 1 << 20)
    with pytest.raises(ptxlab.Error) as raised:
        program.kernel("spin").launch(1, 1, x, timeout=0.05)
    assert raised.value.kind == "limit"
    program.kernel("put").launch(1, 1, x, 2)
    assert x.tolist() == [0, 0, 1, 0]


def test_threads(saxpy):
    ys = [np.zeros(64, "f4") for _ in range(4)]

    def work(y):
        for _ in range(20):
            saxpy.launch(1, 64, 64, 1.0, np.ones(64, "f4"), y)

    threads = [threading.Thread(target=work, args=[y]) for y in ys]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (np.array(ys) == 20).all()


def test_sources(tmp_path):
    (tmp_path / "k.h").write_text("#define BASE 40\n")
    path = tmp_path / "k.cu"
    path.write_text('#include "k.h"\n__global__ void k(int* x) { *x = BASE + ADD + ON; }')
    program = ptxlab.compile(path, defines={"ADD": 1, "ON": True})
    for source in (program, program.ptx, program.ptx.encode()):
        x = np.zeros(1, "i4")
        ptxlab.compile(source).kernel("k").launch(1, 1, x)
        assert x[0] == 42


def test_wrong_sources(program):
    with pytest.raises(ptxlab.CompileError, match=r"mine.cu:2:.*oops"):
        ptxlab.compile("__global__ void k() {\n oops; }", name="mine.cu")
    with pytest.raises(ptxlab.Error, match="cannot read missing.cu"):
        ptxlab.compile("missing.cu")
    with pytest.raises(ptxlab.Error, match="kernel.ptx:3"):
        ptxlab.compile(".version 8.0\n.target sm_80\n.entry k() { ret }")
    with pytest.raises(ptxlab.Error, match="by_value"):
        program.kernel("by_valeu")
    with pytest.raises(TypeError, match="'define'"):
        ptxlab.compile(ARGUMENTS, define={})
    with pytest.warns(ptxlab.Note, match="unused") as notes:
        ptxlab.compile("__global__ void k() { int unused; }")
    assert notes[0].filename == __file__
