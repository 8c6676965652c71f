"""Records the timing model's launches on this machine's GPU: record.py TREE FOLDER

Times come from ptxlab's timer. Counters and sampled stalls come from Nsight Compute, which needs
the permission to profile.
"""

import csv
import subprocess
import sys
from pathlib import Path

SETS = ("studied", "held_out")
COUNTERS = {
    "warp_instructions": "smsp__inst_executed.sum",
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_load_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_store_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "local_loads": "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum",
    "local_stores": "l1tex__t_requests_pipe_lsu_mem_local_op_st.sum",
    "l1_wavefronts": "l1tex__data_pipe_lsu_wavefronts.sum",
    "l2_read_sectors": "lts__t_sectors_srcunit_tex_op_read.sum",
    "l2_write_sectors": "lts__t_sectors_srcunit_tex_op_write.sum",
    "dram_read_bytes": "dram__bytes_read.sum",
    "dram_write_bytes": "dram__bytes_write.sum",
}
STALL = "smsp__pcsamp_warps_issue_stalled_"


def output_of(*command):
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()


def rows_of(lines, kind):
    return [line.split("\t")[1:] for line in lines if line.startswith(kind + "\t")]


def counters_of(program):
    metrics = ",".join([*COUNTERS.values(), "group:smsp__pcsamp_warp_stall_reasons"])
    options = [
        "--clock-control",
        "none",
        "--print-units",
        "base",
        "--csv",
        "--page",
        "raw",
        "--metrics",
    ]
    lines = output_of("ncu", *options, metrics, program, "once", *SETS)
    rows = list(csv.DictReader(line for line in lines if line.startswith('"')))[1:]
    found = {}
    for (name, _), row in zip(rows_of(lines, "launch"), rows, strict=True):
        count = {key: value.replace(",", "").split(" ")[0] for key, value in row.items()}
        stalls = [
            f"{key.removeprefix(STALL)}={value}"
            for key, value in count.items()
            if key.startswith(STALL) and value not in ("0", "")
        ]
        found[name] = [*(count[metric] for metric in COUNTERS.values()), " ".join(stalls) or "-"]
    return found


def main(tree, folder):
    program = Path(tree) / "tests/time_launches"
    lines = output_of(program, "cold", *SETS, "sweeps")
    card, model = rows_of(lines, "card")[0]
    warm = dict(rows_of(output_of(program, "warm", *SETS), "launch"))
    counters = counters_of(program)
    driver = output_of("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")[0]
    table = [
        [f"# Version 1. Measured on the {card}, with driver {driver}, by tools/dev record."],
        ["launch", "cold_us", "warm_us", *COUNTERS, "sampled_stalls"],
    ]
    for name, cold in rows_of(lines, "launch"):
        table.append([name, cold, *([warm[name], *counters[name]] if name in warm else [])])
    path = Path(folder) / f"{model}-launches.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in table))
    print("wrote", path)


if __name__ == "__main__":
    main(*sys.argv[1:])
