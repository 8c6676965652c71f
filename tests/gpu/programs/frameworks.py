"""Programs for `exec --device gpu`: frameworks.py NAME [STEPS].

Each prints a hash of its results. With STEPS, it then prints how long a step takes.
"""

import hashlib
import sys
import time


def compiled_model(mode=None, batch=256):
    import torch
    from torch import nn

    torch.manual_seed(0)
    layers = [nn.Linear(1024, 4096), nn.GELU(), nn.LayerNorm(4096), nn.Linear(4096, 1024)]
    model = nn.Sequential(*layers, nn.Softmax(-1)).cuda().requires_grad_(False)
    # Otherwise each run picks its reductions by timing them, and so rounds in its own way.
    torch._inductor.config.deterministic = True
    torch._inductor.config.compile_threads = 1
    model = torch.compile(model, mode=mode)
    x = torch.randn(batch, 1024, device="cuda")
    return lambda: model(x), lambda y: y.cpu().numpy()


def graphed_model():
    return compiled_model("reduce-overhead")


def transformer(batch=16, length=512):
    import torch

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, 0, batch_first=True)
    layer = layer.cuda().bfloat16().requires_grad_(False)
    x = torch.randn(batch, length, 1024, device="cuda", dtype=torch.bfloat16)
    return lambda: layer(x), lambda y: y.float().cpu().numpy()


def tiny_kernels():
    import torch

    x = torch.ones(1024, device="cuda")
    return lambda: x + 1, lambda y: y.cpu().numpy()


def attention():
    from attention import make_step

    return make_step(), lambda y: y.cpu().numpy()


def with_cupy():
    import cupy

    source = """extern "C" __global__ void gather(float* out, float* const* rows, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = rows[0][i] + rows[1][i];
    }"""
    gather = cupy.RawKernel(source, "gather")
    n = 1 << 22
    a = cupy.arange(n, dtype="f")
    b = cupy.full(n, 0.5, dtype="f")
    rows = cupy.array([a.data.ptr, b.data.ptr], dtype="u8")

    def step(keep=(a, b)):
        out = cupy.empty(n, dtype="f")
        gather((n // 256,), (256,), (out, rows, cupy.int32(n)))
        return cupy.sort(cupy.sqrt(out))

    return step, cupy.asnumpy


def with_jax():
    import jax
    import numpy

    x = jax.numpy.arange(1 << 24, dtype="float32").reshape(4096, 4096) / (1 << 24)
    step = jax.jit(lambda x: jax.numpy.cumsum(jax.nn.softmax(x * x), 0).max(1))
    return lambda: step(x), numpy.asarray


if __name__ == "__main__":
    step, fetch = globals()[sys.argv[1]]()
    for _ in range(4):
        result = fetch(step())
    print(hashlib.sha256(result.tobytes()).hexdigest(), flush=True)
    for steps in map(int, sys.argv[2:]):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            for _ in range(steps):
                result = step()
            fetch(result[:1])
            times.append((time.perf_counter() - start) / steps)
        print(sorted(times)[2])
