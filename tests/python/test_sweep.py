import numpy as np
import pytest

import ptxlab

# STRIDE=2 reads twice the sectors, 3 is wrong, and 0 does not compile.
SOURCE = """__global__ void twice(const float* x, float* y) {
  static_assert(STRIDE > 0);
  int i = (blockIdx.x * 64 + threadIdx.x * STRIDE % 64 + threadIdx.x * STRIDE / 64);
  y[i] = (STRIDE == 3 ? 3 : 2) * x[i];
}"""
X = np.arange(256, dtype="f4")


def sweep(strides=(0, 2, 1, 3), **options):
    y = np.zeros_like(X)
    options = {"objective": "global_load_sectors", "device": "cpu", "jobs": 1} | options
    results = ptxlab.sweep(
        SOURCE, {"STRIDE": strides}, "N/64", 64, X, y, defines={"N": 256}, **options
    )
    assert not y.any()
    return results


def in_place(x, y):
    y[:] = 2 * x


@pytest.mark.parametrize(
    "reference",
    [
        lambda x, y: 2 * x,
        lambda x, y: {"y": 2.0 * x},
        lambda x, y: [None, 2 * x],
        in_place,
        {"STRIDE": 1},
    ],
)
def test_ranking(reference):
    calls = []
    results = sweep(reference=reference, progress=lambda *call: calls.append(call))
    assert results.best == {"STRIDE": 1}
    assert [(row["STRIDE"], row["invalidity"]) for row in results.rows] == [
        (1, "correct"),
        (2, "correct"),
        (0, "compile"),
        (3, "correctness"),
    ]
    assert [row["global_load_sectors"] for row in results.rows[:2]] == [32, 64]
    assert [call[:2] for call in calls] == [(1, 4), (2, 4), (3, 4), (4, 4)]
    assert "/tmp" not in str(results)


def test_resuming(tmp_path, capsys):
    sweep([1, 2], out=tmp_path / "results.json", progress=True)
    assert "2 of 2 variants" in capsys.readouterr().out
    calls = []
    with pytest.warns(ptxlab.Note):
        again = sweep(
            [1, 2], out=tmp_path / "results.json", progress=lambda *call: calls.append(call)
        )
    assert (len(again), calls) == (2, [])
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]


def test_wrong_sweeps():
    with pytest.raises(ptxlab.Error, match="no variant is correct"):
        _ = sweep([1], reference=lambda x, y: x + 1).best
    with pytest.raises(ptxlab.Error, match="changed none"):
        sweep(reference=lambda x, y: None)
    with pytest.raises(ptxlab.Error, match="no parameter 'z'"):
        sweep(reference=lambda x, y: {"z": x})
    with pytest.raises(ptxlab.Error, match="strategy='best'"):
        sweep(strategy="best")
    with pytest.raises(ptxlab.Error, match=r"\(x\).*holds f64"):
        ptxlab.sweep(SOURCE, {"STRIDE": [1]}, 4, 64, X.astype("f8"), X)
    with pytest.raises(ZeroDivisionError):
        sweep(progress=lambda *_: 1 / 0)
