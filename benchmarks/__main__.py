"""Times mxsample beside its peers and prints the ratios.

MXNET_PYTHON names the Python of an environment that has MXNet 1.9.1. Without it MXNet is left out.
"""

import argparse
import dataclasses
import fnmatch
import json
import sys
from pathlib import Path

from benchmarks.results import describe_ratio, table
from benchmarks.runner import PEERS, Runner
from benchmarks.workload import SUITES, Timing, rows_of


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns such as 'counts-*'; default: all")
    parser.add_argument("--suite", choices=[*SUITES, "all"], default="headline")
    parser.add_argument("--peers", default=",".join(PEERS), help="some of %(default)s, or none")
    parser.add_argument("--one-core", action="store_true", help="pin every library to one core")
    parser.add_argument("--busy", action="store_true", help="on a machine with other work, take one thread's CPU time")
    parser.add_argument("--seed", type=int, help="draw the headline's sizes, or the rows of cliffs, from this seed")
    parser.add_argument("--seconds", type=float, default=Timing.seconds, help="for each timing; default: %(default)s")
    parser.add_argument("--sort", action="store_true", help="worst ratio first, as in every suite but the headline")
    parser.add_argument("--memory", action="store_true", help="also measure memory beyond inputs and outputs")
    parser.add_argument("--list", action="store_true", help="print the rows and time nothing")
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write the results as JSON")
    options = parser.parse_args()

    peers = [] if options.peers == "none" else options.peers.split(",")
    for name in set(peers) - set(PEERS):
        parser.error("set MXNET_PYTHON to time MXNet" if name == "mxnet" else f"there is no peer {name!r}")
    known = {suite: rows_of(suite, options.seed) for suite in SUITES if options.suite in (suite, "all")}
    chosen = {}
    for pattern in options.rows:
        matches = [(suite, name) for suite in known for name in fnmatch.filter(known[suite], pattern)]
        for suite, name in matches or parser.error(f"no row matches {pattern!r}: see --list"):
            chosen.setdefault(suite, {})[name] = known[suite][name]
    if options.list:
        print("\n".join(f"{name}: {row.description}" for each in chosen.values() for name, row in each.items()))
        return

    with Runner(peers, options.one_core, is_busy=options.busy, seconds=options.seconds) as runner:
        rows = [row for suite in chosen for row in runner.run(suite, chosen[suite], options.seed, options.memory)]
    if options.sort or options.suite != "headline":
        rows.sort(key=lambda row: row.ratio or float("inf"))
    print(table(rows))
    if options.suite == "cliffs":
        print("", *(f"{describe_ratio(row)} {row.name}: {row.description}" for row in rows[:15]), sep="\n")
    if options.save:
        options.save.parent.mkdir(parents=True, exist_ok=True)
        saved = {"versions": runner.versions, "rows": list(map(dataclasses.asdict, rows))}
        options.save.write_text(json.dumps(saved))
    if any(row.errors for row in rows):
        sys.exit("some rows failed: their errors are above the table")


if __name__ == "__main__":
    main()
