"""Intel's VSL, through ctypes on the `mkl` package. Unlike mkl_random, it draws float32 as well as float64."""

import ctypes
import importlib.metadata

import numpy as np

GAUSSIAN_METHODS = {"BoxMuller2": 1, "ICDF": 2}
_GENERATORS = {
    "SFMT19937": 13 << 20,
    "ARS5": 15 << 20,
}  # The fastest two of good quality.
_PREFIXES = {"float32": "vs", "float64": "vd", "int32": "vi"}


class Vsl:
    def __init__(self):
        package = importlib.metadata.distribution("mkl")
        self.__version__ = package.version
        self.library = ctypes.CDLL(str(next(file for file in package.files if "mkl_rt" in file.name).locate()))
        self.streams = {name: ctypes.c_void_p() for name in _GENERATORS}
        for name, stream in self.streams.items():
            _check(self.library.vslNewStream(ctypes.byref(stream), _GENERATORS[name], 0))

    def calls(self, law, dtype, shape, *parameters, method=0):
        """For each generator, a call of `v?Rng<law>` that allocates its result. Its first axis counts the draws."""
        function = getattr(self.library, f"{_PREFIXES[dtype]}Rng{law}")
        real, shape = ctypes.c_float if dtype == "float32" else ctypes.c_double, np.broadcast_shapes(shape)
        passed = [
            each.ctypes if isinstance(each, np.ndarray) else real(each) if isinstance(each, float) else each
            for each in parameters
        ]

        def call_on(stream):
            def call():
                out = np.empty(shape, dtype)
                _check(function(method, stream, shape[0], out.ctypes, *passed))
                return out

            return call

        return {name: call_on(stream) for name, stream in self.streams.items()}

    def normals(self, dtype, size, loc=0.0, scale=1.0):
        return {
            f"{name} {way}": call
            for way, method in GAUSSIAN_METHODS.items()
            for name, call in self.calls("Gaussian", dtype, size, loc, scale, method=method).items()
        }


def _check(status):
    if status:
        raise RuntimeError(f"VSL's status is {status}")
