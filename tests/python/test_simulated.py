"""The paths for a GPU, on a driver that passes for one."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import ctypes, os, numpy as np, ptxlab
from conftest import SAXPY
program = ptxlab.compile(SAXPY, arch="sm_80")
assert program.device == "gpu:0"
kernel = program.kernel()
x, y = np.ones(256, "f4"), np.zeros(256, "f4")
kernel.launch(2, 128, 256, 2.0, x, y, timeout=30)
assert (y == 2).all()

driver = ctypes.CDLL(os.environ["PTXLAB_DRIVER"])
address, stream = ctypes.c_uint64(), ctypes.c_void_p()
assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(1024)) == 0
assert driver.cuMemcpyHtoD_v2(address, y.ctypes, ctypes.c_size_t(1024)) == 0
assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0

class OnDevice:
    __cuda_array_interface__ = {
        "data": (address.value, False), "shape": (256,), "typestr": "<f4", "stream": stream.value}

kernel.launch(2, 128, 256, 3.0, x, OnDevice())
kernel.launch(2, 128, 256, 1.0, OnDevice(), OnDevice(), stream=stream.value)
assert kernel.check(2, 128, 256, 1.0, x, OnDevice()).passed
ptxlab.compile(SAXPY, device="cpu").kernel().launch(2, 128, 256, 1.0, x, OnDevice())
kernel.launch(2, 128, 256, 1.0, OnDevice(), y)
assert (y == 2 + (2 + 3) * 2 + 1 + 1).all(), y

# Its times are 5 us, and 0.5 for each block.
assert abs(kernel.bench(2, 128, 256, 2.0, x, y, samples=5, bytes=1, flops=1).time_us - 6) < 0.1
assert ptxlab.compare(kernel, kernel, 2, 128, 256, 2.0, x, y, bytes=1, flops=1).verdict == "tie"
assert (y == 14).all()
"""


FOREIGN_CLOCK = """
import numpy as np, pytest, ptxlab
from conftest import SAXPY
kernel, x = ptxlab.compile(SAXPY, arch="sm_80").kernel(), np.ones(32, "f4")
with pytest.warns(ptxlab.Note, match="replaced its clock"):
    assert kernel.bench(1, 32, 32, 2.0, x, x, samples=3, bytes=1, flops=1).timer == "events"
"""


@pytest.mark.parametrize(
    ("script", "more"),
    [(SCRIPT, {}), (FOREIGN_CLOCK, {"SIMULATED_CLOCK": "1"})],
    ids=["arrays", "clock"],
)
def test_simulated_gpu(script, more):
    driver = os.environ.get("SIMULATED_GPU") or pytest.skip("needs the simulated GPU")
    names = dict.fromkeys(("PTXLAB_DRIVER", "PTXLAB_CUPTI", "PTXLAB_NVML"), driver)
    result = subprocess.run(
        [sys.executable, "-B", "-c", script],
        env=os.environ | names | more | {"PTXLAB_DEVICE": "auto"},
        cwd=os.path.dirname(__file__),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
