import numpy as np
import pytest

import ptxlab

SAXPY = """extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}"""


@pytest.fixture
def saxpy():
    return ptxlab.compile(SAXPY).kernel()


@pytest.fixture
def xy():
    """After one launch with a = 2, y[i] is 7i - 1."""
    x = np.arange(10240, dtype=np.float32)
    return x, 5 * x - 1


@pytest.fixture
def on_cpu():
    return lambda source, **options: ptxlab.compile(source, device="cpu", **options)


@pytest.fixture
def gpu():
    if ptxlab.compile(SAXPY).device == "cpu":
        pytest.skip("needs a GPU")
