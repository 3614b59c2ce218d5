"""A container's limits, read from a copy of the files that Linux shows for them."""

import pytest

from mxsample.engine.cpu import limits


@pytest.fixture
def limits_under(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_MOUNT", tmp_path)
    monkeypatch.setattr(limits.os, "sched_getaffinity", lambda pid: range(64), raising=False)

    def read(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return limits.usable_processors(), limits.usable_memory()

    return read


def test_the_tightest_limit_of_a_group_and_those_above_it_counts(limits_under):
    pod = {"pod/cpu.max": "250000 100000", "pod/memory.max": "4096000"}
    box = {"pod/box/cpu.max": "max 100000", "pod/box/memory.max": "1024000"}
    assert limits_under({"cgroup": "0::/pod/box", **pod, **box}) == (3, 1024000)


def test_version_1_in_a_container_that_is_told_its_path_on_the_host(limits_under):
    files = {
        "cgroup": "4:memory:/docker/1a\n3:cpuset:/docker/1a\n2:cpu,cpuacct:/docker/1a\n0::/",
        "cpu,cpuacct/cpu.cfs_quota_us": "10000",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "2048000",
    }
    assert limits_under(files) == (1, 2048000)


def test_without_a_limit_the_machine_counts(limits_under):
    machine = limits_under({})
    files = {
        "cgroup": "2:memory:/\n1:cpu:/\n0::/",
        "cpu.max": "12800000 100000",
        "memory.max": "max",
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "9223372036854771712",
    }
    assert limits_under(files) == machine
    assert machine[0] == 64
