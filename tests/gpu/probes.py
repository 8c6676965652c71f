"""Times the instruments on a GPU beside Nsight Compute and compute-sanitizer."""

import json
import shutil
import tempfile
from pathlib import Path

LAUNCHES = {
    "saxpy": "65536 256 f32[2**24] f32[2**24]=rand f32[2**24]=rand 2.5 2**24",
    "pi": "64 256 f64[64] 30000000",
    "transpose": "128,128 32,8 f32[4096,4096] f32[4096,4096]=rand 4096",
    "sgemm": "32,32 16,16 f32[512,512] f32[512,512]=rand f32[512,512]=rand 512",
    "reduce": "32768 256 f32[32768] f32[2**23]=rand",
    "histogram": "1024 256 u32[1024,256] u32[2**23]=rand 2**23",
    "mandelbrot": "32,128 32,8 i32[1024,1024] 1024",
    "nbody": "32 256 f32[3,8192] f32[3,8192]=rand 8192",
}


def write_kernels(files, folder):
    """Each with its launch in a comment, so that the peers can watch the same launch."""
    matmul = (files / "samples/kernels/matmul.cu").read_text()
    (folder / "matmul.cu").write_text(matmul.replace("#define N 128", "#define N 2048"))
    yield folder / "matmul.cu"
    for name, launch in LAUNCHES.items():
        grid, block, *values = launch.split()
        arguments = " ".join(f"--arg '{value}'" for value in values)
        comment = f"// launch: --grid {grid} --block {block} {arguments}"
        source = files / f"tests/bench/kernels/{name}.cu"
        dialect = source.with_name("dialect.h").read_text()
        text = source.read_text().replace('#include "dialect.h"', "")
        (folder / source.name).write_text(f"{comment}\n{dialect}{text}")
        yield folder / source.name


def compare(run, tool, parts, files):
    """Times are of whole processes, less that of one which only starts a context."""
    start = min(run(parts, "context")[1] for _ in range(3))
    print(f"  Starting a context takes {start:.2f} s, which is taken off each time")
    columns = ("profile", "JSON", "ncu", "ratio", "check", "sanitizer", "timeline", "counts")
    print(f"  {'':12}" + "".join(f"{name:>10}" for name in columns))

    def timed(*command):
        if shutil.which(command[0]) is None:
            return "", float("nan")
        text, seconds = min((run(*command) for _ in range(2)), key=lambda result: result[1])
        return text, seconds - start

    def kernel_of(text):
        return json.loads(text)["kernels"][0]

    with tempfile.TemporaryDirectory() as folder:
        for path in write_kernels(files, Path(folder)):
            plain = (parts, "kernels", path, "0")
            ours = timed(tool, "profile", path, "--device", "gpu")[1]
            report, with_sass = timed(tool, "profile", path, "--device", "gpu", "--json")
            ncu = ("ncu", "--clock-control", "none", "--section", "SourceCounters")
            theirs = timed(*ncu, *plain)[1]
            check = timed(tool, "check", path, "--device", "gpu")[1]
            sanitizer = timed("compute-sanitizer", *plain)[1]
            timeline = kernel_of(run(tool, "profile", path, "--timeline", "--json")[0])["timeline"]
            slowdown = timeline["probed_us"] / timeline["unprobed_us"] - 1
            totals = kernel_of(report)["totals"]
            on_cpu = kernel_of(run(tool, "profile", path, "--device", "cpu", "--json")[0])["totals"]
            differing = [name for name in totals if totals[name] != on_cpu[name]]
            figures = (ours, with_sass, theirs, theirs / with_sass, check, sanitizer)
            print(f"  {path.stem:12}" + "".join(f"{figure:10.2f}" for figure in figures), end="")
            print(f"{slowdown:+10.1%}{' '.join(differing) or 'equal':>10}", flush=True)
