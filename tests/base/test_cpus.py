import os
import subprocess
import sys

import pytest

from unmingle.base.cpus import thread_count, usable_cpus
from unmingle.base.errors import UnmingleError

V2 = "30 25 0:26 {root} {mount} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = "31 25 0:27 {root} {mount} rw,nosuid - cgroup cgroup rw,cpu,cpuacct\n"
OTHERS = "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n32 25 0:28 / /cpuset rw - cgroup  rw,cpuset\n"


@pytest.fixture
def cpus(tmp_path, monkeypatch):
    """The CPUs of a process on 64 cores, whose files under /proc and /sys say this."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)

    def cpus(cgroup, mount_line, files, root="/"):
        mount = tmp_path / "cgroup files"
        for name, text in files.items():
            (mount / name).parent.mkdir(parents=True, exist_ok=True)
            (mount / name).write_text(f"{text}\n")
        escaped = str(mount).replace(" ", r"\040")
        (tmp_path / "mountinfo").write_text(OTHERS + mount_line.format(root=root, mount=escaped))
        (tmp_path / "cgroup").write_text(f"{cgroup}\n")
        return usable_cpus(tmp_path)

    return cpus


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("limit", "count"),
    [("200000 100000", 2), ("125000 50000", 3), ("1000 100000", 1), ("max 100000", 64)],
)
def test_a_containers_quota_is_rounded_up(cpus, limit, count):
    assert cpus("0::/", V2, {"cpu.max": limit}) == count


@pytest.mark.parametrize(("pod", "own"), [("400000", "max"), ("400000", "800000"), ("max", 400000)])
def test_the_tightest_of_nested_quotas_holds(cpus, pod, own):
    limits = {"pod": pod, "pod/a:b": own, "pod/a:b/child": 100_000, "other": 100_000}
    files = {f"{folder}/cpu.max": f"{limit} 100000" for folder, limit in limits.items()}
    assert cpus("0::/pod/a:b", V2, files) == 4


def test_version_1_is_read_beside_an_empty_version_2(cpus):
    groups = "5:cpuset:/other\n4:cpu,cpuacct:/pod/own\n3:memory:/other\n0::/other"
    files = v1(".", -1) | v1("pod", 300_000) | v1("pod/own", -1) | v1("other", 100_000)
    assert cpus(groups, V1 + V2.replace("{mount}", "{mount}/unified"), files) == 3


def test_a_container_may_have_only_its_own_cgroup_mounted(cpus):
    assert cpus("4:cpu,cpuacct:/docker/id", V1, v1(".", 500_000), root="/docker/id") == 5


def test_affinity_holds_under_a_larger_quota(cpus):
    assert cpus("0::/", V2, {"cpu.max": "9900000 100000"}) == 64


def test_a_system_with_no_cgroups_and_no_affinity_has_all_its_cores(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    assert usable_cpus(tmp_path) == os.cpu_count()


def test_a_process_held_to_one_core_runs_one_thread(monkeypatch):
    monkeypatch.delenv("UNMINGLE_THREADS", raising=False)
    program = (
        "import os; from unmingle.base.cpus import thread_count;"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(thread_count())"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n"


def test_the_setting_wins(monkeypatch):
    monkeypatch.setenv("UNMINGLE_THREADS", "37")
    assert thread_count() == 37


@pytest.mark.parametrize("text", ["0", "-1", "1.5", "all"])
def test_a_bad_setting_is_refused_by_name(monkeypatch, text):
    monkeypatch.setenv("UNMINGLE_THREADS", text)
    with pytest.raises(UnmingleError, match="UNMINGLE_THREADS"):
        thread_count()
