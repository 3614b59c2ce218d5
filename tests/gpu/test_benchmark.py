"""The benchmark runs to its end on the mock, at tiny sizes. Its times mean nothing there."""

import os
import subprocess
import sys

from gpu.devices import offline_only
from processes import ROOT

from benchmarks.gpu.rows import rows_at

pytestmark = offline_only


def run(*arguments):
    paths = os.pathsep.join(filter(None, [str(ROOT), str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "gpu.mock", *arguments, "--scale=1e-4", "--seconds=0"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)
    cells = [[cell.strip() for cell in line.split("|")[1:]] for line in result.stdout.splitlines() if "|" in line]
    return result, {row[0]: row[2:] for row in cells[2:]}


def test_every_row_is_timed():
    result, rows = run("-m", "benchmarks.gpu", "--torch=cpu")
    assert result.returncode == 0, result.stdout + result.stderr
    assert list(rows) == list(rows_at(1e-4)) and {"top-p", "particle-filter"} <= rows.keys()
    assert all(ours and torch for ours, torch, *_ in rows.values()), result.stdout


def test_a_row_that_fails_or_crashes_does_not_stop_the_next(tmp_path):
    script = tmp_path / "broken.py"
    script.write_text(
        "import os, runpy\n"
        "from benchmarks.gpu.rows import rows_at\n"
        "rows_at(1e-4)['uniform'][0].mxsample = lambda mx: 1 / 0\n"
        "rows_at(1e-4)['normal'][0].mxsample = lambda mx: os._exit(9)\n"
        "runpy.run_module('benchmarks.gpu', run_name='__main__')\n"
    )
    result, rows = run(script, "--torch=", "uniform", "normal", "exponential")
    assert "ZeroDivisionError" in rows["uniform"][-1] and "ended with 9" in rows["normal"][-1]
    assert rows["exponential"][0] and result.returncode == 1 and "1 of 3 rows were timed" in result.stdout
