"""Where compiled kernels are kept, and writing a file so that a failure or another process never sees half of it."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def cache_directory() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("MXSAMPLE_CACHE_DIR") or Path(base, "mxsample"))


def _open_unnamed(folder: Path) -> int | None:
    """A file that vanishes with the process unless it is given a name, where the system has such files (Linux)."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


@contextlib.contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    target = Path(path).resolve()
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
    unnamed = _open_unnamed(target.parent)
    source = temporary if unnamed is None else f"/proc/self/fd/{unnamed}"
    try:
        with open(temporary, "xb") if unnamed is None else open(unnamed, "wb") as file:
            if target.exists():
                shutil.copymode(target, source)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed is not None:
                os.link(source, temporary, src_dir_fd=unnamed)  # Only with a descriptor does it follow the link.
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
