"""Programs written for MXNet, unchanged. Each checks its own result."""

import json

import pytest
from processes import ROOT, output_of, start_python


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("name", ["bootstrap_counts", "reinforce_cartpole", "scheduled_sampling_rnn"])
def test_a_program_passes_its_own_check(name, seed):
    program = ROOT / "benchmarks" / "programs" / f"{name}.py"
    report = json.loads(output_of(start_python(program, MX="mxsample", CTX="cpu", SEED=seed)))
    assert report["ok"], report
