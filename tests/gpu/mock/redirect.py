"""Pointing the functions through which CuPy's compiled modules reach CUDA at Python functions.

Those are Cython functions that call each other by address, so the start of each is overwritten with a jump. It lands in
a few lines of C++, and not in a ctypes callback, because that would swallow an exception.
"""

import ctypes
import itertools
import struct

import cupy
from gpu.mock.building import library

_libc, _python = ctypes.CDLL(None), ctypes.PyDLL(None)
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_python.PyCapsule_GetName.restype = ctypes.c_char_p
_python.PyCapsule_GetPointer.restype = ctypes.c_void_p

_HEADER = """
extern "C" {
extern char _Py_NoneStruct;
void *PyObject_CallFunction(void *, const char *, ...), Py_IncRef(void *), Py_DecRef(void *);
long PyLong_AsLong(void *);
double PyFloat_AsDouble(void *);
int Py_IsInitialized();
void *targets[256];
}
static void *none() { return Py_IncRef(&_Py_NoneStruct), &_Py_NoneStruct; }
template <typename T, typename U> static T take(void *result, U (*convert)(void *), T failed) {
  if (!result) return failed;
  T value = convert(result);
  return Py_DecRef(result), value;
}
"""
# For each of PyObject_CallFunction's codes: the type in C++, and how a result is returned, or a failure signalled.
_TYPES = {
    "O": ("void *", "{}"),
    "l": ("long", "take({}, PyLong_AsLong, 0l)"),
    "i": ("int", "take({}, PyLong_AsLong, -1)"),
    "f": ("float", "take({}, PyFloat_AsDouble, 0.f)"),
}


def _code(declaration):
    declaration = declaration.strip()
    if declaration.startswith("PyObject") or "obj_" in declaration:
        return "O"
    return "l" if declaration.startswith(("intptr_t", "size_t")) else "f" if declaration == "float" else "i"


def _landing(index, signature):
    result, listed = signature[:-1].split("(", 1)
    required = itertools.takewhile(lambda item: item != "void" and "skip_dispatch" not in item, listed.split(","))
    codes, (returned, conversion) = "".join(map(_code, required)), _TYPES[_code(result)]
    parameters = ", ".join(f"{_TYPES[code][0]} in{place}" for place, code in enumerate(codes))
    arguments = "".join(f", in{place}" for place in range(len(codes)))
    call = conversion.format(f'PyObject_CallFunction(targets[{index}], "({codes})"{arguments})')
    # CuPy frees memory while the interpreter ends, when Python functions can no longer run.
    nothing = "none()" if _code(result) == "O" else "0"
    return f'extern "C" {returned} landing{index}({parameters}) {{ return Py_IsInitialized() ? {call} : {nothing}; }}'


def redirect(replacements):
    """`replacements` maps (module, name) to a function, which gets the original's required arguments."""
    capsules = [ctypes.py_object(module.__pyx_capi__[name]) for module, name in replacements]
    signatures = [_python.PyCapsule_GetName(capsule) for capsule in capsules]
    landings = library("\n".join([_HEADER, *map(_landing, itertools.count(), map(bytes.decode, signatures))]), "-O1")
    targets = (ctypes.c_void_p * len(replacements)).in_dll(landings, "targets")
    for index, ((module, name), function) in enumerate(replacements.items()):
        _python.Py_IncRef(ctypes.py_object(function))
        targets[index] = id(function)
        address = _python.PyCapsule_GetPointer(capsules[index], signatures[index])
        assert not _libc.mprotect(address & ~4095, 8192, 7)
        landing = ctypes.cast(landings[f"landing{index}"], ctypes.c_void_p).value
        ctypes.memmove(address, b"\x49\xbb" + struct.pack("Q", landing) + b"\x41\xff\xe3", 13)  # mov r11; jmp r11
        # A call from Python may run a copy of the function that the compiler inlined.
        for holder in (module, cupy.cuda.runtime):
            if hasattr(holder, name):
                setattr(holder, name, function)
