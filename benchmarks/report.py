"""Measures what docs/performance.md states, and rewrites its tables and its chart. Run it on a quiet machine."""

import argparse
import dataclasses
import json
import os
import platform
import re
import secrets
import sys
import time
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.results import (
    NAMES,
    Row,
    describe_peer,
    describe_ratio,
    geometric_mean,
    markdown,
    megabytes,
    milliseconds,
    summary,
)
from benchmarks.runner import Runner
from benchmarks.workload import ROOT, SUITES, module_of

BEGIN, END = "<!-- written by make bench-report -->", "<!-- end of what make bench-report writes -->"
SAVED = "build/report.json"
HEADLINE_PARTS = ("headline", "fresh", "one-core", "bandwidth")
TARGET = 2
FAR = 3
"""A peer that takes this many times as long as the fastest is not timed again on fresh sizes or on one core."""


def processor():
    details = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", details)
    vectors = next((f", {name}" for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in details), "")
    return f"{model[1] if model else platform.machine()}{vectors}, {len(os.sched_getaffinity(0))} cores"


def headline_table(rows, pinned, fresh, floors):
    floor_of = {row.name: min(row.seconds.values()) for row in floors}
    lines = [
        [
            row.name,
            row.description,
            milliseconds(row.seconds["mxsample"]),
            describe_peer(row),
            milliseconds(row.seconds[row.fastest_peer]),
            describe_ratio(row),
            describe_ratio(other),
            milliseconds(alone.seconds["mxsample"]),
            describe_ratio(alone),
            milliseconds(row.seconds.get("mxnet")),
            f"{row.seconds['mxsample'] / floor_of[row.name]:.1f}x" if row.name in floor_of else "",
            megabytes(row.extra_bytes),
        ]
        for row, alone, other in zip(rows, pinned, fresh, strict=True)
    ]
    means = [f"**{geometric_mean(each):.2f}x**" for each in (rows, fresh, pinned)]
    lines.append(["**Geometric mean**", "", "", "", "", means[0], means[1], "", means[2], "", "", ""])
    header = ["Workload", "Input", "ms", "Fastest peer", "Its ms", "Ratio", "Fresh sizes, ratio"]
    return markdown([*header, "One core, ms", "One core, ratio", "MXNet ms", "Over memory floor", "Extra MB"], lines)


def draw_chart(rows, written, path):
    pairs = sorted(zip(rows, written, strict=True), key=lambda pair: pair[0].ratio)
    names, ratios = [row.name for row, _ in pairs], [row.ratio for row, _ in pairs]
    others = [row.ratio for _, row in pairs]
    figure, axes = plt.subplots(figsize=(8, 7.5), layout="constrained")
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#7fb2dd", label="sizes drawn afresh")
    axes.plot(others, names, "o", color="#14365c", markersize=4, label="the sizes in the table")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(TARGET, color="#b3402a", linestyle="--", linewidth=1, label=f"target: {TARGET}x")
    for name, ratio, other in zip(names, ratios, others, strict=True):
        axes.text(1.05 * max(ratio, other, 1), name, f"{ratio:.1f}x", va="center", fontsize=8)
    axes.set(xscale="log", xlabel="Times faster than the fastest peer (log scale)", ylim=(-0.7, len(names) - 0.3))
    axes.set_xlim(0.9 * min(1, *ratios, *others), 1.3 * max(TARGET, *ratios, *others))
    axes.xaxis.set_major_locator(plt.LogLocator(2))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.minorticks_off()
    axes.set_title(f"mxsample beside the fastest peer: {geometric_mean(rows):.1f}x in geometric mean", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mxsample"}):
        figure.savefig(path, metadata={"Date": None})


def titled_suites():
    return [suite for suite in SUITES if hasattr(module_of(suite), "TITLE")]


def measure(part, saved, runner):
    """The rows of a suite, or of the headline suite on fresh sizes or on one core."""
    if part not in ("fresh", "one-core"):
        seed = saved["seed"] if part == "cliffs" else None
        return runner.run(part, seed=seed, with_memory=part == "headline")
    rivals = {
        row.name: [peer for peer, seconds in row.seconds.items() if seconds <= FAR * row.seconds[row.fastest_peer]]
        for row in rows_in(saved, "headline")
    }
    if part == "fresh":
        return runner.run("headline", seed=saved["seed"], rivals=rivals)
    with Runner(one_core=True, **runner.timing) as pinned:
        return pinned.run("headline", rivals=rivals)


def rows_in(saved, part):
    return [Row(**row) for row in saved["rows"][part]]


def figures(saved, chart):
    rows, fresh, pinned, floors = (rows_in(saved, part) for part in HEADLINE_PARTS)
    draw_chart(fresh, rows, chart)
    libraries = [f"{NAMES.get(name, name).partition('/')[0]} {version}" for name, version in saved["versions"].items()]
    parts = [
        f"Measured on {processor()}, with Python {platform.python_version()}, {', '.join(libraries)}.",
        f"![Each workload's ratio to the fastest peer]({chart.name})",
        headline_table(rows, pinned, fresh, floors),
        f"*Fresh sizes* are drawn from half to twice those of the input: `make bench ARGS='--seed {saved['seed']}'`. "
        "*Over memory floor* is mxsample's time divided by the time to read the input once and write the result. "
        "*Extra MB* is the most that one thread holds beyond inputs and results.",
    ]
    for suite in filter(saved["rows"].__contains__, titled_suites()):
        module, seed = module_of(suite), f" --seed {saved['seed']}" * (suite == "cliffs")
        parts += [f"### {module.TITLE}", f"`make bench ARGS='--suite {suite}{seed}'`"]
        parts.append(getattr(module, "summary", summary)(rows_in(saved, suite)))
    return parts


def main():
    parts = [*HEADLINE_PARTS, *titled_suites()]
    parser = argparse.ArgumentParser("python -m benchmarks.report", description=__doc__)
    parser.add_argument("page", nargs="?", type=Path, default=ROOT / "docs" / "performance.md")
    parser.add_argument("--again", nargs="*", choices=parts, help=f"measure only these, and take the rest from {SAVED}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the fresh sizes and of cliffs")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each timing; default: %(default)s")
    options = parser.parse_args()
    if END not in options.page.read_text().partition(BEGIN)[2]:
        parser.error(f"{options.page} needs the lines {BEGIN} and {END} around the place for the figures")

    store, saved, failed = ROOT / SAVED, {"seed": options.seed, "versions": {}, "rows": {}}, []
    store.parent.mkdir(exist_ok=True)
    if options.again is not None and store.exists():
        saved = json.loads(store.read_text())
    with Runner(seconds=options.seconds) as runner:
        for part in parts if options.again is None else options.again:
            start, rows = time.perf_counter(), measure(part, saved, runner)
            failed += [f"{part}: {row.name}: {row.errors}" for row in rows if row.errors]
            saved["rows"][part] = list(map(dataclasses.asdict, rows))
            saved["versions"] |= runner.versions
            store.write_text(json.dumps(saved))
            print(f"{part} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if failed:
        sys.exit("\n".join(["nothing was written; mend these rows and use --again:", *failed]))

    page, written = options.page.read_text(), [BEGIN, *figures(saved, options.page.with_suffix(".svg")), END]
    options.page.write_text(page.partition(BEGIN)[0] + "\n\n".join(written) + page.partition(END)[2])


if __name__ == "__main__":
    main()
