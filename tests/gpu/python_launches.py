"""What `import ptxlab` and a launch from Python cost, beside CuPy's and Triton's launches."""

import statistics
import subprocess
import sys
import time

import cupy
import numpy as np
import torch
import triton
import triton.language as tl

import ptxlab

SAXPY = """extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}"""
IMPORT = "import time; t = time.perf_counter(); import ptxlab; print(time.perf_counter() - t)"


@triton.jit
def saxpy(n, a, x, y):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(y + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def host_us(launches):
    """The median of each one's host time. A batch is too short to fill the driver's queue."""
    times = {name: [] for name in launches}
    for _ in range(101):
        for name, launch in launches.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(200):
                launch()
            times[name].append((time.perf_counter() - start) / 200 * 1e6)
    return {name: statistics.median(samples) for name, samples in times.items()}


def main():
    ours, raw = ptxlab.compile(SAXPY).kernel(), cupy.RawKernel(SAXPY, "saxpy")
    x, y = torch.zeros(2, 128, device="cuda")
    u, v = cupy.zeros((2, 128), "f4")
    n, a = np.int32(128), np.float32(2)  # CuPy needs these types; making them is not counted.
    made = saxpy[(1,)](128, 2.0, x, y)
    direct, adopted = made[(1, 1, 1)], ptxlab.compile(made).kernel()
    times = host_us(
        {
            "ptxlab, PyTorch's arrays": lambda: ours.launch(1, 128, 128, 2.0, x, y),
            "ptxlab, CuPy's arrays": lambda: ours.launch(1, 128, 128, 2.0, u, v),
            "ptxlab, CuPy's arrays and NumPy's scalars": lambda: ours.launch(1, 128, n, a, u, v),
            "ptxlab, Triton's kernel": lambda: adopted.launch(1, None, 128, 2.0, x, y),
            "CuPy's RawKernel": lambda: raw((1,), (128,), (n, a, u, v)),
            "Triton": lambda: saxpy[(1,)](128, 2.0, x, y),
            "Triton's compiled kernel, called directly": lambda: direct(128, 2.0, x, y),
        }
    )
    for name, time_us in times.items():
        print(f"  {name}: {time_us:.2f} us")
    for arrays, peer in (("CuPy's", "CuPy's RawKernel"), ("PyTorch's", "Triton")):
        holds = times[f"ptxlab, {arrays} arrays"] < times[peer]
        print(f"  Cheaper than {peer}, with the same arrays: {'met' if holds else 'MISSED'}")
    runs = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(7)]
    import_ms = 1e3 * statistics.median(runs)
    print(f"  import ptxlab: {import_ms:.0f} ms ({'met' if import_ms < 100 else 'MISSED'})")


if __name__ == "__main__":
    main()
