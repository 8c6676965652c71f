"""Installs the package as a user would, with nothing from the build folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
HIDDEN = ("PYTHONPATH", "CUDA_HOME", "CUDA_PATH")
ENVIRONMENT = {"CXX": "c++"} | {k: v for k, v in os.environ.items() if k not in HIDDEN}
SMOKE = """
import numpy as np, ptxlab
source = '''#include <cstdint>
#include <cuda_fp16.h>
#include <cooperative_groups.h>
__global__ void k(__half* x) { x[threadIdx.x] *= 2; }'''
x = np.ones(3, "f2")
report = ptxlab.compile(source).kernel().profile(1, 3, x, sass=True)
assert x.tolist() == [2, 2, 2] and report.kernels[0].resources and "STG" in str(report)
"""
CLIENT = """
import ctypes
for name in ("libcuda.so.1", "libcuda.so"):
    assert ctypes.CDLL(name).cuInit(0) == 0
"""


def run(*command, cwd=None, env=ENVIRONMENT):
    result = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def new_environment(folder):
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    programs = new_environment(folder / "environment")
    # With the usual build's compiler and toolkit, ccache has most of the wheel.
    usual = ENVIRONMENT | {"CUDA_HOME": os.environ.get("CUDA_HOME", "")}
    run(programs / "pip", "wheel", "--no-deps", "-w", folder, ROOT, env=usual)
    tools = ("pandas", "pytest", "nbclient", "ipykernel")
    run(programs / "pip", "install", "--no-compile", *folder.glob("*.whl"), *tools)
    return programs


def test_it_needs_no_toolkit(programs):
    toolkit = json.loads(run(programs / "ptxlab", "devices", "--json"))["toolkit"]
    for part in ("NVRTC", "ptxas", "nvdisasm"):
        assert "site-packages/nvidia/" in toolkit[part]["path"]
    run(programs / "python", "-c", SMOKE)


def test_exec(programs):
    run(programs / "ptxlab", "exec", "--", programs / "python", "-c", CLIENT)
    run(programs / "ptxlab", "exec", ROOT / "samples/programs/histogram.cu")


def test_triton(programs):
    run(programs / "pip", "install", "--no-compile", "triton==3.6.0")
    tests = ROOT / "tests/python/test_triton.py"
    assert "skipped" not in run(programs / "pytest", "-q", "-p", "no:cacheprovider", tests)


@pytest.mark.parametrize(
    ("name", "shown"), [("tour", "6 of 6 variants"), ("assignment", "mine,40,20,0,0,60")]
)
def test_notebook(programs, tmp_path, name, shown):
    shipped = next(programs.parent.glob("lib/*/site-packages/ptxlab/notebooks"))
    shutil.copytree(shipped, tmp_path, dirs_exist_ok=True)
    run(programs / "jupyter-execute", "--inplace", f"{name}.ipynb", cwd=tmp_path)
    outputs = (tmp_path / f"{name}.ipynb").read_text()
    assert shown in outputs
    assert "<iframe" in outputs


def test_git_url(tmp_path):
    """It has what is committed, and builds with the headers of NVIDIA's packages."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    programs = new_environment(tmp_path)
    run(programs / "pip", "install", "--no-compile", f"git+file://{ROOT}")
    run(programs / "python", "-c", SMOKE)
