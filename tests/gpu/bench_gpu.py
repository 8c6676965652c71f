"""Measures ptxlab on a GPU beside its peers: bench-gpu [PART...]

The parts are accuracy, repeatability, sweeps, compiles, launches, findings, pipelines,
instruments and python. A peer that is missing (Nsight Compute, Kernel Tuner, CuPy, Triton or
compute-sanitizer) is left out.
"""

import csv
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import probes
import sanitizer

TREE = Path(sys.argv[1])
FILES = Path(os.environ["PTXLAB_TEST_FILES"])
KERNELS = FILES / "tests/gpu/kernels"
FAULTS = FILES / "tests/instruments/kernels"
TOOL = TREE / "bin/ptxlab"
PARTS = TREE / "tests/bench_gpu_parts"
SMALL = {"BLOCK": [64, 128, 256, 512, 1024], "ITEMS": [1, 2, 4, 8], "WAVES": [1]}
LARGE = {
    "BLOCK": [32, 64, 96, 128, 192, 256, 384, 512, 768, 1024],
    "ITEMS": [1, 2, 4, 8, 16],
    "WAVES": [1, 2, 4, 8],
}

# The peers run in processes of their own, so that each pays for its start as ptxlab does.
KERNEL_TUNER = """
import json, sys, time, numpy as np, kernel_tuner
x = np.random.rand(4194304).astype(np.float32)
start = time.perf_counter()
results, _ = kernel_tuner.tune_kernel(
    "doubling", open(sys.argv[1]).read(), x.size, [np.zeros_like(x), x, np.int32(x.size)],
    json.loads(sys.argv[2]), block_size_names=["BLOCK"], grid_div_x=["BLOCK", "ITEMS", "WAVES"],
    answer=[2 * x, None, None], lang="cupy", quiet=True)
print(json.dumps({"seconds": time.perf_counter() - start, "variants": len(results),
                  "version": kernel_tuner.__version__}))
"""
CUPY = """
import json, statistics, sys, time, cupy
source = open(sys.argv[1]).read().replace("cub/cub.cuh", "cub/block/block_reduce.cuh")
times = []
for width in (32, 64, 96, 128):
    start = time.perf_counter()
    cupy.RawKernel(source, "block_sum", (f"-DWIDTH={width}", "-std=c++17")).compile()
    times.append(time.perf_counter() - start)
print(json.dumps(statistics.median(times[1:])))
"""


def run(*command):
    """Its output and its seconds. Every cache of compiled code starts empty."""
    with tempfile.TemporaryDirectory() as cache:
        caches = dict.fromkeys(("PTXLAB_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"), cache)
        start = time.perf_counter()
        result = subprocess.run(command, env=os.environ | caches, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {(result.stdout + result.stderr)[-2000:]}")
    return result.stdout, seconds


def document(*command):
    return json.loads(run(*command)[0])


def peer(module, program, *arguments):
    if importlib.util.find_spec(module) is None:
        print(f"  skipped: {module} is not installed")
        return None
    return json.loads(run(sys.executable, "-c", program, *arguments)[0].splitlines()[-1])


def verdict(holds):
    return "met" if holds else "MISSED"


def accuracy():
    ours = document(PARTS, "time")
    if shutil.which("ncu") is None:
        print("  skipped: ncu is not in PATH")
        return
    options = "--clock-control none --metrics gpu__time_duration.sum --print-units base --csv"
    lines = run("ncu", *options.split(), PARTS, "launch")[0].splitlines()
    rows = csv.DictReader(line for line in lines if line.startswith('"'))
    durations = [float(row["Metric Value"].replace(",", "")) / 1000 for row in rows]
    if len(durations) != 3 * len(ours):
        raise RuntimeError(f"ncu saw {len(durations)} launches")
    within = {"cupti": 0, "events": 0}
    print(f"  {'kernel and side':20}{'ncu, us':>10}{'CUPTI':>10}{'events':>10}")
    for i, (name, times) in enumerate(ours.items()):
        theirs = statistics.median(durations[3 * i : 3 * i + 3])
        close = {key: abs(times[key] - theirs) <= max(1.5, 0.05 * theirs) for key in within}
        within = {key: within[key] + close[key] for key in within}
        cells = "".join(f"{times[key]:9.2f}{' ' if close[key] else '!'}" for key in within)
        print(f"  {name:20}{theirs:10.2f} {cells}")
    print(f"  Within 5% or 1.5 us: {within['cupti']} of {len(ours)}", end="")
    print(f" ({verdict(within['cupti'] == len(ours))}); with events, {within['events']}")


def repeatability():
    for name, side in (("scale", 128), ("stencil", 4096)):
        flags = f"-k {name} -D N={side * side} -D SIDE={side} --bytes 1 --flops 1 --json".split()
        times = [
            document(TOOL, "bench", KERNELS / "timed.cu", *flags)["time_us"] for _ in range(10)
        ]
        least, most = min(times), max(times)
        holds = most - least <= max(0.2, 0.02 * least)
        print(f"  {name} {side} in ten processes: {least:.2f} to {most:.2f} us ({verdict(holds)})")


def sweep(space):
    flags = [f"--param={name}={','.join(map(str, values))}" for name, values in space.items()]
    text, seconds = run(TOOL, "sweep", KERNELS / "doubling.cu", *flags, "--json")
    results = json.loads(text)["results"]
    if any(result["invalidity"] != "correct" for result in results):
        raise RuntimeError("a variant failed")
    return {str(r["configuration"]) for r in results if r["tied_with_best"]}, seconds


def sweeps():
    ties, seconds = zip(*(sweep(SMALL) for _ in range(5)), strict=True)
    shared = set.intersection(*ties)
    median = statistics.median(seconds)
    print(f"  20 variants, five runs: {min(seconds):.2f} to {max(seconds):.2f} s", end="")
    print(f", median {median:.2f} ({verdict(median < 2)})")
    print(f"  Ties of {[len(tie) for tie in ties]} share {len(shared)} ({verdict(shared)})")
    ours = sweep(LARGE)[1]
    print(f"  200 variants: {ours:.2f} s for the whole process")
    if theirs := peer("kernel_tuner", KERNEL_TUNER, KERNELS / "doubling.cu", json.dumps(LARGE)):
        ratio = theirs["seconds"] / theirs["variants"] * 200 / ours
        print(
            f"  Kernel Tuner {theirs['version']}: {theirs['seconds']:.2f} s in tune_kernel", end=""
        )
        print(f"; {ratio:.1f} times as long ({verdict(ratio >= 5)})")


def compiles():
    times = document(PARTS, "compile")
    ratio = times["nvrtc"] / times["further"]
    print(f"  First variant {times['first']:.2f} s, a further one {times['further']:.3f} s")
    print(f"  Bare NVRTC {times['nvrtc']:.2f} s; {ratio:.1f} times as long ({verdict(ratio >= 5)})")
    if theirs := peer("cupy", CUPY, KERNELS / "block_sum.cu"):
        print(f"  CuPy, with one of CUB's headers, {theirs:.2f} s", end="")
        print(f"; {theirs / times['further']:.1f} times as long")


def launches():
    times = document(PARTS, "overhead")
    holds = times["wrapper"] <= 1.05 * times["bare"]
    print(f"  Wrapper {times['wrapper']:.2f} us, bare {times['bare']:.2f} us ({verdict(holds)})")


def has_sanitizer():
    if shutil.which("compute-sanitizer") is None:
        print("  skipped: compute-sanitizer is not installed")
        return False
    return True


def findings():
    if has_sanitizer():
        sanitizer.compare(PARTS, FAULTS)


def pipelines():
    if has_sanitizer():
        sanitizer.compare_pipelines(PARTS, FAULTS / "pipeline.cu")


def instruments():
    probes.compare(run, TOOL, PARTS, FILES)


def python():
    sys.path.append(str(TREE / "python"))
    for module in ("ptxlab._native", "cupy", "torch", "triton"):
        try:
            importlib.import_module(module)
        except ImportError:
            print(f"  skipped: {module} is not installed")
            return
    paths = os.pathsep.join(sys.path)
    script = Path(__file__).with_name("python_launches.py")
    print(run("env", f"PYTHONPATH={paths}", sys.executable, script)[0], end="")


def main():
    every = (accuracy, repeatability, sweeps, compiles, launches, findings, pipelines, instruments)
    parts = {part.__name__: part for part in (*every, python)}
    chosen = sys.argv[2:] or list(parts)
    if not set(chosen) <= set(parts):
        sys.exit(__doc__)
    card = next(
        entry for entry in document(TOOL, "devices", "--json")["devices"] if entry["chosen"]
    )
    print(f"Measured on the {card['name']}, with {card['detail']} and {os.cpu_count()} host cores")
    status = 0
    for name in chosen:
        print(name, flush=True)
        try:
            parts[name]()
        except RuntimeError as error:
            print(f"  {error}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
