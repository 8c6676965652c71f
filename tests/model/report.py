"""Prints the figures of docs/model.md, and draws its plot: report.py BUILD [PLOT.svg]"""

import json
import math
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# Nsight Compute's reasons for each of the model's.
STALLS = {
    "global_memory": "long_scoreboard drain membar",
    "shared_memory": "short_scoreboard imc_miss",
    "dependency": "wait",
    "pipe_busy": "math_pipe_throttle lg_throttle mio_throttle tex_throttle dispatch_stall gmma",
    "barrier": "barrier",
    "branch": "branch_resolving no_instructions",
    "not_selected": "not_selected",
}
COUNTERS = {
    "warp_instructions": 0.03,
    "global_load_sectors": 0.03,
    "global_store_sectors": 0.03,
    "shared_load_wavefronts": 0.08,
    "shared_store_wavefronts": 0.08,
}


def rows_of(build, gpu, cache, launches):
    command = [Path(build) / "tests/model_errors", gpu, cache, launches]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = [json.loads(line) for line in output.splitlines()]
    errors = [abs(row["error"]) for row in rows]
    print(
        f"{gpu}, {cache}, {len(rows)} {launches}: median {statistics.median(errors):.1%},", end=""
    )
    print(f" mean {statistics.mean(errors):.1%}, worst {max(errors):.1%}")
    for row in rows:
        if abs(row["error"]) > 0.3:
            print(f"  {row['error']:+.0%} {row['launch']}")
    return rows


def compare_counters(rows):
    for name, share in COUNTERS.items():
        counted = [row for row in rows if row["measured"][name] > 0]
        ratios = {r["launch"]: r["machine_totals"][name] / r["measured"][name] for r in counted}
        off = [f"{key} {ratio:.2f}" for key, ratio in ratios.items() if abs(ratio - 1) > share]
        print(f"  {name} within {share:.0%}: {len(counted) - len(off)} of {len(counted)}", *off)

    def commonest(row):
        sampled = row["sampled_stalls"]
        return max(STALLS, key=lambda ours: sum(sampled.get(r, 0) for r in STALLS[ours].split()))

    same = sum(commonest(row) == max(STALLS, key=row["stalls"].get) for row in rows)
    print(f"  The commonest stall is the GPU's in {same} of {len(rows)}")


def compare_choices(rows):
    sweeps = defaultdict(list)
    for row in rows:
        sweeps[row["sweep"]].append((row["time_us"], row["measured"]["cold_us"]))
    losses = [min(times)[1] / min(us for _, us in times) - 1 for times in sweeps.values()]
    print("  The model's choice is slower than the best by", *(f"{x:.1%}" for x in sorted(losses)))


def plot(held_out, studied):
    def x(us):
        return 70 + 440 * math.log10(us / 2) / math.log10(4000 / 2)

    def y(us):
        return 530 - x(us)

    def line(x1, y1, x2, y2, style):
        return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" {style}/>'

    def text(left, top, words, style='text-anchor="middle"'):
        return f'<text x="{left:.1f}" y="{top:.1f}" {style}>{words}</text>'

    parts = ['<rect width="530" height="510" fill="#fff"/>']
    for us in (3, 10, 30, 100, 300, 1000, 3000):
        parts += [line(x(us), 20, x(us), 460, 'stroke="#eee"'), text(x(us), 477, us)]
        parts += [line(70, y(us), 510, y(us), 'stroke="#eee"')]
        parts += [text(62, y(us) + 4, us, 'text-anchor="end"')]
    parts.append(line(x(2), y(2), x(4000), y(4000), 'stroke="#555"'))
    for low, high in ((1, 1.25), (1.25, 1)):
        ends = (x(2 * low), y(2 * high), x(4000 / high), y(4000 / low))
        parts.append(line(*ends, 'stroke="#999" stroke-dasharray="4 4"'))
    sets = (("Studied", studied, "#bbb", 2.5), ("Held out", held_out, "#0b62c4", 3.5))
    for i, (name, rows, colour, radius) in enumerate(sets):
        points = [(x(row["measured"]["cold_us"]), y(row["time_us"])) for row in rows]
        for left, top in [*points, (95, 60 - 20 * i)]:
            parts.append(f'<circle cx="{left:.1f}" cy="{top:.1f}" r="{radius}" fill="{colour}"/>')
        parts.append(text(107, 64 - 20 * i, f"{name}, {len(rows)} launches", ""))
    parts.append(text(88, 84, "Dashes: a factor of 1.25 either way", 'fill="#777"'))
    parts.append(text(290, 500, "Measured on an H100, µs"))
    parts.append(text(-240, 18, "Modelled, µs", 'text-anchor="middle" transform="rotate(-90)"'))
    head = '<svg xmlns="http://www.w3.org/2000/svg" width="530" height="510" font-size="13" '
    return head + 'font-family="sans-serif">\n' + "\n".join(parts) + "\n</svg>\n"


def main(build, picture=""):
    held_out = rows_of(build, "h100-sxm", "cold", "held_out")
    compare_counters(held_out)
    studied = rows_of(build, "h100-sxm", "cold", "studied")
    if picture:
        Path(picture).write_text(plot(held_out, studied))
    rows_of(build, "h100-sxm", "warm", "held_out")
    rows_of(build, "h200", "cold", "held_out")
    compare_choices(rows_of(build, "h100-sxm", "cold", "sweeps"))


if __name__ == "__main__":
    main(*sys.argv[1:])
