"""Ctrl-C goes to a whole process group, as a terminal and Jupyter send it."""

import subprocess
import sys

import pytest

# The timer's thread can send the signal only if the call has released the GIL.
SCRIPT = """
import os, random, signal, threading, time, numpy as np, ptxlab
signal.signal(signal.SIGINT, signal.default_int_handler)
SPIN = "__global__ void spin(volatile int* x) { while (*x == 0) ++x[1]; x[1] = 5; }"
SLOW = f"#include <cub/cub.cuh>\\n__global__ void k() {{}} // {random.random()}"
kernel = ptxlab.compile(SPIN, device="cpu").kernel()
x = np.zeros(2, "i4")
threading.Timer(0.3, os.killpg, [0, signal.SIGINT]).start()
start = time.monotonic()
try:
    CALL
    raise SystemExit("it was not interrupted")
except KeyboardInterrupt:
    assert time.monotonic() - start < 10
x[0] = 1
kernel.launch(1, 1, x)
assert x[1] == 5
"""


@pytest.mark.parametrize(
    "call",
    [
        "kernel.launch(1, 1, x)",
        "kernel.check(1, 1, x)",
        "ptxlab.compile(SLOW)",
        "ptxlab.sweep(SPIN + '//A', {'A': [1, 2]}, 1, 1, x, device='cpu')",
    ],
)
def test_interrupt(call):
    command = [sys.executable, "-c", SCRIPT.replace("CALL", call)]
    result = subprocess.run(
        command, start_new_session=True, timeout=60, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
