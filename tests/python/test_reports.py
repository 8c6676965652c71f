import html
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import SAXPY

import ptxlab

RACY = """__global__ void reverse(int* x) {
  __shared__ int s[64];
  s[threadIdx.x] = x[threadIdx.x];
  x[threadIdx.x] = s[63 - threadIdx.x];
}"""


def test_annotate(saxpy):
    program = ptxlab.compile(SAXPY)
    for subject in (program, saxpy, SAXPY, program.ptx, ptxlab.ptx.parse(program.ptx)):
        assert ptxlab.annotate(subject).kernels[0].counts["fma"] == 1
    report = ptxlab.annotate(program, block=64)
    assert report.kernels[0].block == [64, 1, 1]
    assert "fma.rn.f32" in str(report)
    assert "fma.rn.f32" not in report.text(only="ld")
    with pytest.raises(AttributeError, match="only .*kernels"):
        _ = report.kernel_list
    with pytest.raises(ptxlab.Error, match="view='all': expected"):
        report.text(view="all")


def test_profile(saxpy, xy):
    # Two loads and a store, each of 10,240 floats in sectors of 32 bytes.
    report = saxpy.profile(80, 128, 10240, 2.0, *xy)
    assert report.totals["global_load_sectors"] == 2560
    assert report.totals.global_store_sectors == 1280
    assert report.buffers[1].values[:2] == [-1, 6]
    assert xy[1][3] == 20
    assert saxpy.profile(80, 128, 10240, 2.0, *xy, sample=4, model=True).model.time_us > 0
    assert xy[1][3] == 20
    with pytest.raises(TypeError, match="'shard'"):
        saxpy.profile(80, 128, 10240, 2.0, *xy, shard=4)
    with pytest.raises(ptxlab.Error, match="timeline.*GPU"):
        saxpy.profile(80, 128, 10240, 2.0, *xy, timeline=True, device="cpu")


def test_launch_comment():
    comment = "// launch: --grid 2 --block 32 --arg 64 --arg 1 --arg 'f32[64]' --arg 'f32[64]'\n"
    assert ptxlab.compile(comment + SAXPY).kernel().profile().totals.global_load_sectors == 16


def test_check(saxpy, xy):
    assert saxpy.check(80, 128, 10240, 2.0, *xy).findings == []
    report = saxpy.check(80, 128, 10240, 2.0, xy[0][:-1].copy(), xy[1])
    assert [finding.kind for finding in report.findings] == ["out-of-bounds"]
    report = ptxlab.compile(RACY).kernel().check(1, 64, np.arange(64, dtype="i4"), device="cpu")
    assert "race" in [finding.kind for finding in report.findings]
    assert not report.passed


def test_trace(saxpy, xy):
    report = saxpy.trace(80, 128, 10240, 2.0, *xy, at_block=1, warp=2, lines=[3])
    fma = next(step for step in report.steps if step.text.startswith("fma"))
    assert float(fma.writes[0].lanes[0]) == 7 * (128 + 64) - 1


def test_limit_on_instructions(saxpy, xy):
    with pytest.raises(ptxlab.Error) as raised:
        saxpy.profile(80, 128, 10240, 2.0, *xy, max_instructions=100)
    assert raised.value.kind == "limit"


def test_bench_needs_a_gpu(on_cpu, xy):
    with pytest.raises(ptxlab.Error, match="bench needs a GPU"):
        on_cpu(SAXPY).kernel().bench(80, 128, 10240, 2.0, *xy)


def test_explain_and_diff():
    assert ptxlab.explain("fma.rn.f32", gpu="h100-sxm").forms[0].sass[0].startswith("FFMA")
    changed = ptxlab.diff(SAXPY, SAXPY.replace("a * x[i] + y[i]", "a * x[i]"))
    assert changed.functions[0].count_changes["ld.global"] == -1


def test_pages(saxpy, tmp_path):
    report = ptxlab.annotate(saxpy)
    framed = re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', report._repr_html_())
    assert html.unescape(framed[1]) == report.html()
    report.save(tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["kernels"][0]["name"] == "saxpy"
    with pytest.raises(ptxlab.Error, match=".html"):
        report.save(tmp_path / "a.pdf")


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_the_tool():
    assert json.loads(python("-m", "ptxlab", "devices", "--json").stdout)["schema"] == 1


def test_import_loads_little():
    code = "import sys, ptxlab; print(*sys.modules, open('/proc/self/maps').read())"
    assert not re.search(
        r"numpy|libcuda|libnvrtc|libptxlab_cpu",
        python("-c", code).stdout.replace("python-packages", ""),
    )


def test_the_manual():
    """Its examples run, up to the first section that needs more than NumPy."""
    page = Path(__file__).parents[2] / "docs/python.md"
    if not page.exists():
        pytest.skip("needs the checkout")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text().split("## PyTorch")[0], re.S):
        exec(code, names)
    assert "kernel" in names


def test_a_capture_is_profiled_with_its_own_data(tmp_path):
    (tmp_path / "saxpy.cu").write_text(SAXPY)
    tool = [sys.executable, "-m", "ptxlab"]
    launch = [
        "--grid",
        "2",
        "--block",
        "32",
        "--arg",
        "64",
        "--arg",
        "2",
        "--arg",
        "f32[64]=i",
        "--arg",
        "f32[64]=1",
    ]
    program = [*tool, "run", "saxpy.cu", *launch]
    subprocess.run([*tool, "exec", "--capture", ".", "--", *program], cwd=tmp_path, check=True)
    report = ptxlab.compile(tmp_path / "saxpy.launch").kernel().profile()
    assert report.totals.global_load_sectors == 16
    assert report.buffers[1].values[:3] == [1, 3, 5]
