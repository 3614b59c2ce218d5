"""A suite's timings, and their table."""

import statistics
from dataclasses import dataclass, field

NAMES = {
    "numpy": "NumPy/SciPy",
    "vsl": "VSL",
    "mkl": "mkl_random",
    "numba": "Numba",
    "torch": "PyTorch",
    "jax": "JAX",
    "mxnet": "MXNet",
}


@dataclass
class Row:
    name: str
    description: str
    seconds: dict[str, float] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    extra_bytes: int | None = None

    @property
    def fastest_peer(self):
        return min(self.seconds.keys() - {"mxsample"}, key=self.seconds.get, default=None)

    @property
    def ratio(self):
        """How many times faster mxsample is than the fastest peer, if both ran."""
        if self.fastest_peer and "mxsample" in self.seconds:
            return self.seconds[self.fastest_peer] / self.seconds["mxsample"]
        return None


def milliseconds(seconds):
    return "" if seconds is None else f"{seconds * 1e3:,.0f}" if seconds >= 1 else f"{seconds * 1e3:.3g}"


def megabytes(count):
    return "" if count is None else f"{count / 1e6:.2f}"


def markdown(header, lines):
    """A table that is aligned as plain text too. Columns with nothing in them are left out."""
    columns = [column for column in zip(header, *lines, strict=True) if any(column[1:])]
    header, *lines = zip(*columns, strict=True)
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    padded = [map(str.ljust, line, widths) for line in [header, ["-" * width for width in widths], *lines]]
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def describe_peer(row):
    peer = row.fastest_peer
    return f"{NAMES[peer]} {row.spellings[peer]}".strip() if peer else ""


def describe_ratio(row):
    return "" if row.ratio is None else f"{row.ratio:.2f}x"


def geometric_mean(rows):
    return statistics.geometric_mean(row.ratio for row in rows if row.ratio)


def summary(rows, with_mean=True):
    """What each row times, and how mxsample compares with the fastest peer."""
    lines = [
        [
            row.name,
            row.description,
            milliseconds(row.seconds.get("mxsample")),
            describe_peer(row),
            milliseconds(row.seconds.get(row.fastest_peer)),
            describe_ratio(row),
        ]
        for row in rows
    ]
    if with_mean and all(row.ratio for row in rows):
        lines.append(["**Geometric mean**", "", "", "", "", f"**{geometric_mean(rows):.2f}x**"])
    return markdown(["Workload", "What is timed", "ms", "Fastest peer", "Its ms", "Ratio"], lines)


def table(rows):
    """Each library's milliseconds, and mxsample's ratio to the fastest peer."""
    libraries = ["mxsample", *NAMES]
    lines = [
        [
            row.name,
            *(milliseconds(row.seconds.get(name)) for name in libraries),
            describe_ratio(row),
            describe_peer(row),
            megabytes(row.extra_bytes),
        ]
        for row in rows
    ]
    if any(row.ratio for row in rows):
        lines.append(["geometric mean", *[""] * len(libraries), f"{geometric_mean(rows):.2f}x", "", ""])
    return markdown(["ms", *(NAMES.get(name, name) for name in libraries), "ratio", "fastest peer", "extra MB"], lines)
