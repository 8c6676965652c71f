"""Tests `exec --device gpu` and captures, on a GPU: exec_test.py PTXLAB [TEST...]

A test whose framework or compiler is missing says that it is skipped.
"""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
SAME = "bit for bit"
REACHING = {"pooled": 3, "relative": 1, "in_struct": 1, "walk": 1, "variables": 1}
REACHING |= {"lookalike": 1, "textured": 1, "in_graph": 10}
PRINTED = (
    "pooled 61\nrelative 42\nin_struct 8\nwalk 123\nvariables 33\nlookalike 1\n"
    "textured 9\nin_graph 19\n"
)


class Skipped(Exception):
    pass


class Session:
    """One test's folder, and what it has to say."""

    def __init__(self, tool, folder):
        self.tool, self.folder, self.said = tool, folder, []

    def run(self, *command, status=0, **variables):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env={**os.environ, "PTXLAB_DEVICE": "", "PTXLAB_GPU": "", **variables},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, f"{command[1:4]}: {done.returncode}\n{done.stderr[-800:]}"
        return done

    def ptxlab(self, *words, **options):
        return self.run(self.tool, *words, **options)

    def watch(self, command, *flags, **options):
        """What the program printed, and the report."""
        done = self.ptxlab(
            "exec", "--device", "gpu", "--report", "report.json", *flags, "--", *command, **options
        )
        return done.stdout, json.loads((self.folder / "report.json").read_text())

    def build(self, *flags):
        if shutil.which("nvcc") is None:
            raise Skipped("there is no nvcc")
        self.run("nvcc", HERE / "programs/reaching.cu", *flags, "-o", "reaching")
        return "./reaching"

    def python(self, package, name):
        if importlib.util.find_spec(package) is None:
            raise Skipped(f"{package} is not installed")
        return [sys.executable, "-B", HERE / "programs/frameworks.py", name]

    def replays(self, file, devices=("gpu", "cpu")):
        for device in devices:
            said = self.ptxlab("run", file, "--device", device).stderr
            assert SAME in said, (file, device, said)

    def framework(self, package, name, pattern, **variables):
        """The report of a run whose results are unchanged, and whose captures all replay."""
        command = self.python(package, name)
        with ThreadPoolExecutor() as pool:
            plain = pool.submit(self.run, *command, **variables)
            flags = ("--capture", "saved", "-k", pattern, "--dump-ptx", "code")
            printed, report = self.watch(command, *flags, **variables)
        assert printed == plain.result().stdout, (printed, plain.result().stdout)
        kernels = report["kernels"]
        assert all(kernel["time_us"] > 0 and kernel["file"] for kernel in kernels), kernels
        with_ptx = {kernel["name"] for kernel in kernels if kernel["has_ptx"]}
        self.said.append(f"{len(kernels)} kernels, {len(with_ptx)} with PTX; {report['notes']}")
        for capture in report["captures"]:
            self.said.append(", ".join(str(value)[:150] for value in capture.values()))
        for capture in report["captures"]:
            assert capture["file"], capture
            has_ptx = capture["kernel"] in with_ptx
            self.replays(capture["file"], ("gpu", "cpu") if has_ptx else ("gpu",))
        return report


def launches(report):
    return {kernel["demangled"].split("(")[0]: kernel["launches"] for kernel in report["kernels"]}


def test_static_program(session):
    program = session.build()
    printed, report = session.watch([program], "--capture", "saved", "--dump-ptx", "code")
    assert printed == PRINTED, printed
    assert launches(report) == REACHING, launches(report)
    assert not report["notes"], report["notes"]
    for kernel in report["kernels"]:
        assert kernel["has_ptx"] and 0 < kernel["time_us"] < 1e5, kernel
        assert kernel["graph_launches"] == (10 if "in_graph" in kernel["name"] else 0), kernel
        assert kernel["name"] in (session.folder / kernel["file"]).read_text()
    refused = [capture["message"] for capture in report["captures"] if not capture["file"]]
    assert len(refused) == 2 and "texture" in refused[0] and "graphs" in refused[1], refused
    with ThreadPoolExecutor() as pool:
        list(pool.map(session.replays, (session.folder / "saved").iterdir()))
    pooled = next(capture for capture in report["captures"] if "pooled" in capture["kernel"])
    assert 8000 <= pooled["memory_bytes"] < 8100, pooled


def test_machine_code_only(session):
    arch = re.search(r"sm_\d+", session.ptxlab("devices", "--device", "gpu").stdout)[0]
    program = session.build(f"-gencode=arch={arch.replace('sm', 'compute')},code={arch}")
    flags = ("-k", "variables", "-k", "walk")
    _, report = session.watch([program], *flags)
    assert not any(kernel["has_ptx"] for kernel in report["kernels"])
    listed = [json.dumps(kernel["listing"]) for kernel in report["kernels"] if "listing" in kernel]
    assert len(listed) == 2 and all("STG" in text for text in listed), report["notes"]
    session.watch([program], *flags, "--capture", "saved")
    for name in ("variables", "walk"):
        session.replays(f"saved/{name}.launch", ["gpu"])
    assert (
        "no PTX" in session.ptxlab("run", "saved/walk.launch", "--device", "cpu", status=3).stderr
    )


def test_child_processes(session):
    program = session.build("-default-stream=per-thread")
    printed, report = session.watch(["sh", "-c", f"{program} && {program} fork"])
    assert printed == 2 * PRINTED, printed
    assert launches(report) == {name: 2 * n for name, n in REACHING.items()}, launches(report)


def test_failed_launch(session):
    (session.folder / "wild.cu").write_text(
        "__global__ void wild(int* x) { x[1L << 40] = 1; }\n"
        "int main() { int* x; cudaMalloc(&x, 4); wild<<<1, 1>>>(x); cudaDeviceSynchronize(); }\n"
    )
    _, report = session.watch(["wild.cu"], "--capture", "saved", "--error-exitcode", 9, status=9)
    assert report["api_errors"][0]["error"] == "CUDA_ERROR_ILLEGAL_ADDRESS", report["api_errors"]
    found = session.ptxlab("check", "saved/wild.launch", "--device", "cpu", status=1).stdout
    assert "out-of-bounds" in found, found


def test_tensor_map_from_the_cpu_device(session):
    if "sm_90" not in session.ptxlab("devices", "--device", "gpu").stdout:
        raise Skipped("it needs a Hopper card")
    flags = ("exec", "--gpu", "h100-sxm", "--capture", "saved", "--")
    session.ptxlab(*flags, session.tool, "run", HERE / "kernels/triton/attention.ptx")
    session.replays(next((session.folder / "saved").iterdir()))


def test_torch_compile(session):
    report = session.framework("torch", "compiled_model", "triton_*")
    fused = [kernel for kernel in report["kernels"] if kernel["name"].startswith("triton_")]
    assert fused and all(kernel["has_ptx"] for kernel in fused), fused


def test_torch_graphs(session):
    report = session.framework("torch", "graphed_model", "triton_*")
    assert any(kernel["graph_launches"] and kernel["has_ptx"] for kernel in report["kernels"])


def test_torch_libraries(session):
    session.framework("torch", "transformer", "*layer_norm*")


def test_torch_expandable_segments(session):
    setting = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    session.framework("torch", "transformer", "*CUDAFunctor_add*", **setting)


def test_triton_attention(session):
    report = session.framework("triton", "attention", "attention")
    assert launches(report)["attention"] == 5
    # Q, K, V and the result, of 2,048 x 64 halves each.
    assert report["captures"][0]["memory_bytes"] == 4 * 2048 * 64 * 2, report["captures"]
    file = "saved/attention.launch"
    (session.folder / "edit.ptx").write_text(session.ptxlab("ptx", file).stdout)
    assert SAME in session.ptxlab("run", "edit.ptx", "--launch", file).stderr
    timed = json.loads(session.ptxlab("bench", file, "edit.ptx", "--launch", file, "--json").stdout)
    session.said.append(f"the edit takes {timed['ratio']:.2f} of the original's time")
    for device in ("gpu", "cpu"):
        session.ptxlab("profile", file, "--device", device)
        session.ptxlab("check", file, "--device", device)


def test_cupy(session):
    report = session.framework("cupy", "with_cupy", "gather")
    assert launches(report)["gather"] == 4


def test_jax(session):
    flags = "--xla_gpu_generate_line_info=true --xla_gpu_enable_command_buffer="
    # A pool that is larger than a capture may be, though small enough to share the card.
    pool = {"XLA_PYTHON_CLIENT_PREALLOCATE": "true", "XLA_PYTHON_CLIENT_MEM_FRACTION": "0.05"}
    report = session.framework("jax", "with_jax", "*softmax*", XLA_FLAGS=flags, **pool)
    assert all(kernel["has_ptx"] for kernel in report["kernels"])


def test_slowdown(session):
    """The last is all launches and no work, so it shows what following one launch costs."""
    for package, name, steps in (
        ("torch", "transformer", 100),
        ("cupy", "with_cupy", 200),
        ("torch", "tiny_kernels", 10000),
    ):
        command = [*session.python(package, name), steps]
        plain = float(session.run(*command).stdout.split()[1])
        watched = float(session.watch(command)[0].split()[1])
        session.said.append(f"{name}: {1e6 * plain:.1f} us a step, and {1e6 * watched:.1f} watched")
        assert watched < 1.1 * plain or name == "tiny_kernels"


def attempt(tool, test):
    with tempfile.TemporaryDirectory() as folder:
        session = Session(tool, Path(folder))
        verdict = "passed"
        try:
            test(session)
        except Skipped as reason:
            verdict = f"SKIPPED: {reason}"
        except Exception:
            verdict = "FAILED\n" + traceback.format_exc(limit=-2)[-2500:]
    print("\n  ".join([f"{test.__name__}: {verdict}", *session.said]), flush=True)
    return not verdict.startswith("FAILED")


def main(tool, *names):
    tool = Path(tool).resolve()
    if subprocess.run([tool, "devices", "--device", "gpu"], capture_output=True).returncode != 0:
        print("SKIPPED: there is no GPU")
        return 0
    tests = [test for name, test in globals().items() if name.startswith("test_")]
    tests = [test for test in tests if not names or test.__name__[5:] in names]
    with ThreadPoolExecutor(len(tests)) as pool:
        together = [test for test in tests if test is not test_slowdown]
        passed = list(pool.map(lambda test: attempt(tool, test), together))
    if test_slowdown in tests:
        passed.append(attempt(tool, test_slowdown))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
