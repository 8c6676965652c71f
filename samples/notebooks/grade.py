"""Grades the assignment: SUBMISSIONS=FOLDER pytest grade.py

Each FOLDER/NAME.cu is tested for its results, its findings and its counters, and the points go to
FOLDER/scores.csv. It needs no GPU, and its counters are the same on every machine.
"""

import csv
import functools
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

import ptxlab

FOLDER = Path(os.environ.get("SUBMISSIONS", Path(__file__).with_name("submissions")))
SECONDS = float(os.environ.get("SECONDS_EACH", 20))
POINTS = {"results": 40, "findings": 20, "coalescing": 25, "banks": 15}
NAMES = sorted(path.stem for path in FOLDER.glob("*.cu"))


def judge(path: str) -> dict[str, str]:
    """For each criterion, why the submission fails it; empty if it passes."""
    kernel = ptxlab.compile(path, device="cpu", gpu="a100").kernel("transpose")
    faults = dict.fromkeys(POINTS, "")
    for n in (100, 256):  # The first is no multiple of the tile.
        a = np.random.default_rng(n).random((n, n), np.float32)
        b, tiles = np.zeros_like(a), (n + 31) // 32
        launch = ((tiles, tiles), (32, 8), a, b, n)
        for finding in kernel.check(*launch).findings:
            faults["findings"] = f"n = {n}: {finding.kind}: {finding.message}"
        if not np.array_equal(b, a.T):
            return dict.fromkeys(POINTS, f"n = {n}: {np.sum(b != a.T)} elements are wrong")
    totals = kernel.profile(*launch).totals
    sectors, least = totals.global_load_sectors + totals.global_store_sectors, 2 * a.nbytes // 32
    conflicts = totals.shared_load_bank_conflicts + totals.shared_store_bank_conflicts
    if sectors > least:
        faults["coalescing"] = faults["banks"] = f"{sectors} sectors, where {least} would do"
    elif conflicts:
        faults["banks"] = f"{conflicts} bank conflicts"
    return faults


@functools.cache
def faults_of(name: str) -> dict[str, str]:
    """In a process of its own, so that the limit covers the compiler too."""
    command = [sys.executable, __file__, str(FOLDER / f"{name}.cu")]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return dict.fromkeys(POINTS, f"it took more than {SECONDS:g} s")
    if result.returncode != 0:
        return dict.fromkeys(POINTS, result.stderr[-2000:] or f"status {result.returncode}")
    return dict(json.loads(result.stdout))


@pytest.fixture(scope="module")
def scores() -> Iterator[dict[str, dict[str, int]]]:
    table: dict[str, dict[str, int]] = {}
    yield table
    with open(FOLDER / "scores.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, ["name", *POINTS, "total"])
        writer.writeheader()
        for name, points in table.items():
            writer.writerow({"name": name, **points, "total": sum(points.values())})


def test_there_are_submissions() -> None:
    assert NAMES, f"{FOLDER} has no .cu file"


@pytest.mark.parametrize("criterion", POINTS)
@pytest.mark.parametrize("name", NAMES)
def test_submission(name: str, criterion: str, scores: dict[str, dict[str, int]]) -> None:
    fault = faults_of(name)[criterion]
    scores.setdefault(name, {})[criterion] = 0 if fault else POINTS[criterion]
    if fault:
        pytest.fail(fault, pytrace=False)


if __name__ == "__main__":
    try:
        print(json.dumps(judge(sys.argv[1])))
    except ptxlab.Error as error:
        sys.exit(str(error))
