import csv
import os
import subprocess
import sys
from pathlib import Path

GRADER = Path(__file__).parents[3] / "samples/notebooks/grade.py"
TILED = """__global__ void transpose(const float* a, float* b, int n) {
  __shared__ float tile[32][33];
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += 8)
    if (top + y < n && left + x < n) tile[y][x] = a[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8)
    if (left + y < n && top + x < n) b[(left + y) * n + top + x] = tile[x][y];
}"""
SUBMISSIONS = {
    "tiled": (TILED, 100),
    "unpadded": (TILED.replace("33", "32"), 85),
    "overreads": (TILED.replace("if (top + y < n && left + x < n)", ""), 80),
    "wrong": (TILED.replace("tile[x][y]", "tile[y][x]"), 0),
    "broken": (TILED.replace("int x", "itn x"), 0),
    "endless": (TILED.replace("__syncthreads();", "while (n) atomicAdd(b, 1);"), 0),
}


def test_scores(tmp_path):
    for name, (source, _) in SUBMISSIONS.items():
        (tmp_path / f"{name}.cu").write_text(source)
    result = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", GRADER],
        env=os.environ | {"SUBMISSIONS": str(tmp_path), "SECONDS_EACH": "10"},
        capture_output=True,
        text=True,
    )
    assert "it took more than 10 s" in result.stdout
    with open(tmp_path / "scores.csv") as file:
        scores = {row["name"]: int(row["total"]) for row in csv.DictReader(file)}
    assert scores == {name: points for name, (_, points) in SUBMISSIONS.items()}
