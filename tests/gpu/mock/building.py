"""Building C++ with g++ into libraries that are kept on disk under a hash of all that went into them."""

import ctypes
import functools
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import cupy

from mxsample.engine.files import cache_directory

HERE = Path(__file__).parent
# The loader finds libc and libm in the process, and to look through them would double the time of a small build.
_LINKING = "-shared -nostdlib -Wl,--no-as-needed -lgcc"


@functools.cache
def folder():
    """Apart from the real kernels, for which nothing in here must ever be taken."""
    path = cache_directory() / f"mock-gpu-{cupy.__version__}"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _digest(*parts):
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _build(target, options, source, ending=""):
    with tempfile.TemporaryDirectory(dir=folder()) as scratch:
        given, built = Path(scratch, "source"), Path(scratch, "built")
        given.write_text(source)
        command = ["g++", "-std=c++17", "-fPIC", "-pipe", *options, given, "-o", built, *ending.split()]
        result = subprocess.run(command, capture_output=True, text=True)
        assert not result.returncode, f"{source[-2000:]}\n{result.stderr[:3000]}"
        os.replace(built, target)


def _precompiled(header, options):
    """The name of a header with this text, which g++ finds precompiled."""
    path = folder() / _digest(header, *options)
    if not path.with_suffix(".gch").exists():
        _build(path.with_suffix(".gch"), [*options, "-xc++-header"], header)
    return path


def library(source, options, header="", mode=ctypes.RTLD_LOCAL, before_building=None):
    """`source`, after the precompiled `header`, as a loaded library. `before_building` runs if it is not on disk."""
    path = folder() / f"{_digest(source, options, header)}.so"
    if not path.exists():
        if before_building:
            before_building()
        words = [*options.split(), f"-I{Path(cupy.__file__).parent / '_core' / 'include'}"]
        included = ["-include", _precompiled(header, words)] if header else []
        _build(path, [*words, *included, "-xc++"], source, _LINKING)
    return ctypes.CDLL(str(path), mode)
