import signal
import subprocess
import sys

import psutil
import pytest

from bandit_agents import Greedy, limits, simulate

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")
CONTAINERS = {
    "0::/jobs/mine": {
        "jobs/memory.max": "900000000",
        "jobs/memory.current": "700000000",
        "jobs/memory.stat": "anon 5\ninactive_file 100000000\n",
        "jobs/cpu.max": "50000 100000",
        "jobs/mine/memory.max": "max",
        "jobs/mine/memory.current": "1",
        "jobs/mine/cpu.max": "max 100000",
    },
    "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc": {
        "memory/memory.limit_in_bytes": "900000000",
        "memory/memory.usage_in_bytes": "700000000",
        "memory/memory.stat": "inactive_file 5\ntotal_inactive_file 100000000\n",
        "cpu,cpuacct/cpu.cfs_quota_us": "100000",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
    },
}


@pytest.mark.parametrize("membership", CONTAINERS, ids=["version 2", "version 1"])
def test_a_containers_limits_hold(membership, tmp_path, monkeypatch):
    for name, text in (CONTAINERS[membership] | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "CONTROL_GROUPS", tmp_path)
    assert limits.usable_cores.__wrapped__() == 1
    with pytest.raises(ValueError, match=r"only 0\.30 GB of memory is free"):
        simulate("KArmedBandit-v0", Greedy(), 1, 10**7)


@on_linux
def test_ulimit_holds():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 5 * 10**8, before[1]))
    try:
        with pytest.raises(ValueError, match=r"only 0\.[0-5]\d GB of memory is free"):
            simulate("KArmedBandit-v0", Greedy(), 1, 10**7)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


ENDLESS = """
import signal, threading, time
from bandit_agents import *
from bandit_agents.simulation import threads

class Endless(Policy):
    def score(self, arm, run):
        x = arm.mean
        while x < 2:
            x = x * x / 9
        return x

def announce(self, work=threads.DaemonThreads._work):
    threading.Timer(0.5, lambda: print(flush=True)).start()
    work(self)

threads.DaemonThreads._work = announce
signal.signal(signal.SIGINT, signal.default_int_handler)
simulate("KArmedBandit-v0", Endless(), 10, 1)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_ctrl_c_ends_a_rule_that_loops_for_ever():
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].endswith(b"KeyboardInterrupt\n")
        finally:
            process.kill()
