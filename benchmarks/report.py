"""Measures what docs/performance.md states, and rewrites its tables and its chart. Run it on a quiet machine."""

import argparse
import os
import platform
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.results import NAMES, describe_peer, describe_ratio, geometric_mean, markdown, megabytes, milliseconds
from benchmarks.runner import run
from benchmarks.workload import ROOT, rows_of

BEGIN, END = "<!-- written by make bench-report -->", "<!-- end of what make bench-report writes -->"
TARGET = 2


def processor():
    details = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", details)
    vectors = next((f", {name}" for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in details), "")
    return f"{model[1] if model else platform.machine()}{vectors}, {len(os.sched_getaffinity(0))} cores"


def headline_table(rows, pinned, floors):
    floor_of = {row.name: min(row.seconds.values()) for row in floors}
    lines = [
        [
            row.name,
            row.description,
            milliseconds(row.seconds["mxsample"]),
            describe_peer(row),
            milliseconds(row.seconds[row.fastest_peer]),
            describe_ratio(row),
            milliseconds(alone.seconds["mxsample"]),
            describe_ratio(alone),
            milliseconds(row.seconds.get("mxnet")),
            f"{row.seconds['mxsample'] / floor_of[row.name]:.1f}x" if row.name in floor_of else "",
            megabytes(row.extra_bytes),
        ]
        for row, alone in zip(rows, pinned, strict=True)
    ]
    means = [f"**{geometric_mean(each):.2f}x**" for each in (rows, pinned)]
    lines.append(["**Geometric mean**", "", "", "", "", means[0], "", means[1], "", "", ""])
    header = ["Workload", "Input", "ms", "Fastest peer", "Its ms", "Ratio", "One core, ms", "One core, ratio"]
    return markdown([*header, "MXNet ms", "Over memory floor", "Extra MB"], lines)


def whole_table(rows):
    lines = [
        [
            row.name,
            row.description,
            *(milliseconds(row.seconds.get(name)) for name in ("mxsample", "mxnet", "torch")),
            describe_ratio(row),
        ]
        for row in rows
    ]
    return markdown(["Workload", "What is timed", "ms", "MXNet ms", "PyTorch ms", "Ratio"], lines)


def draw_chart(rows, pinned, path):
    pairs = sorted(zip(rows, pinned, strict=True), key=lambda pair: pair[0].ratio)
    names, ratios = [row.name for row, _ in pairs], [row.ratio for row, _ in pairs]
    alone = [row.ratio for _, row in pairs]
    figure, axes = plt.subplots(figsize=(8, 7.5), layout="constrained")
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#7fb2dd", label="default threads")
    axes.plot(alone, names, "o", color="#14365c", markersize=4, label="one core")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(TARGET, color="#b3402a", linestyle="--", linewidth=1, label=f"target: {TARGET}x")
    for name, ratio, other in zip(names, ratios, alone, strict=True):
        axes.text(1.05 * max(ratio, other, 1), name, f"{ratio:.1f}x", va="center", fontsize=8)
    axes.set(xscale="log", xlabel="Times faster than the fastest peer (log scale)", ylim=(-0.7, len(names) - 0.3))
    axes.set_xlim(0.9 * min(1, *ratios, *alone), 1.3 * max(TARGET, *ratios, *alone))
    axes.xaxis.set_major_locator(plt.LogLocator(2))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.minorticks_off()
    axes.set_title(f"mxsample beside the fastest peer: {geometric_mean(rows):.1f}x in geometric mean", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mxsample"}):
        figure.savefig(path, metadata={"Date": None})


def measure(suite, **options):
    rows, versions = run(suite, rows_of(suite), **options)
    if any(row.errors for row in rows):
        sys.exit("some rows failed, so nothing was written: their errors are above")
    return rows, versions


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.report", description=__doc__)
    parser.add_argument("page", nargs="?", type=Path, default=ROOT / "docs" / "performance.md")
    page = parser.parse_args().page
    before, _, rest = page.read_text().partition(BEGIN)
    if END not in rest:
        parser.error(f"{page} needs the lines {BEGIN} and {END} around the place for the figures")

    rows, versions = measure("headline", with_memory=True)
    floors, _ = measure("bandwidth")
    pinned, _ = measure("headline", one_core=True)
    wholes = measure("programs")[0] + measure("limits")[0]

    chart = page.with_suffix(".svg")
    draw_chart(rows, pinned, chart)
    libraries = ", ".join(f"{NAMES.get(name, name).partition('/')[0]} {version}" for name, version in versions.items())
    parts = [
        BEGIN,
        f"Measured on {processor()}, with Python {platform.python_version()}, {libraries}.",
        f"![Each workload's ratio to the fastest peer]({chart.name})",
        headline_table(rows, pinned, floors),
        "*Over memory floor* is mxsample's time divided by the time to read the input once and write the result. "
        "*Extra MB* is the most that one thread holds beyond inputs and results.",
        whole_table(wholes),
        END,
    ]
    page.write_text(before + "\n\n".join(parts) + page.read_text().partition(END)[2])


if __name__ == "__main__":
    main()
