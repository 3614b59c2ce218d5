"""Programs written for MXNet, unchanged. Each checks its own result."""

import json

import pytest
from processes import ROOT, output_of, start_python

PROGRAMS = ROOT / "benchmarks" / "programs"


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("name", [path.stem for path in sorted(PROGRAMS.glob("*.py"))])
def test_a_program_passes_its_own_check(name, seed):
    program = PROGRAMS / f"{name}.py"
    report = json.loads(output_of(start_python("-m", "mxsample", program, MX="mxsample", CTX="cpu", SEED=seed)))
    assert report["ok"], report
