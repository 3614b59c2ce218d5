"""Running Python in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HANG_SECONDS = 600


def start_python(*arguments, cwd=None, python=sys.executable, **environment):
    return subprocess.Popen(
        [python, *arguments],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    """What it printed, once it has ended well."""
    with process:
        try:
            output, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    assert process.returncode == 0, f"status {process.returncode}\n{output}\n{errors}"
    return output


def run_source(source, **options):
    return output_of(start_python("-c", textwrap.dedent(source), **options))
