"""The real CuPy with no GPU: a mock driver below it, and g++ in the place of NVRTC. Linux on x86-64 only."""

import functools
import os


@functools.cache
def install():
    """From now on this process has two GPUs, whose memory is the host's. Call it before CuPy is imported."""
    os.environ["CUPY_ACCELERATORS"] = ""  # CUB comes compiled for a device, so there is no source to build.
    from gpu.mock import driver, libraries

    driver.install()
    libraries.install()
