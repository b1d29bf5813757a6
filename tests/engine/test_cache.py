"""Compiled code on disk is never trusted when it is damaged, or made for another processor."""

import os
import subprocess
import sys

from bandit_agents.engine.compiler import cache, numba_internals

JOB = "from bandit_agents import Agent, KLUCB\nagent = Agent(KLUCB(), 2, (0, 1), seed=0)\n" + (
    "for step in range(300):\n    arm = agent.act()\n    agent.update(arm, float((step + arm) % (arm + 2) == 0))\n"
    "    print(arm, end='')"
)


def run_job(folder, **variables):
    return subprocess.check_output(
        [sys.executable, "-c", JOB], env=os.environ | {"NUMBA_CACHE_DIR": str(folder)} | variables
    )


def test_damaged_files_are_compiled_again_and_each_processor_has_its_own(tmp_path):
    pulls = run_job(tmp_path)
    first, second = files = sorted(tmp_path.rglob("*.kernel"))
    content = second.read_bytes()
    first.write_bytes(first.read_bytes()[:1000])
    second.write_bytes(content[:2000] + bytes(500) + content[2500:])
    assert run_job(tmp_path) == pulls
    mended = [path.stat().st_mtime_ns for path in files]
    assert first.stat().st_size > 1000
    assert run_job(tmp_path) == pulls
    assert [path.stat().st_mtime_ns for path in files] == mended
    assert run_job(tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == pulls
    assert len(list(tmp_path.rglob("*.kernel"))) == 4


FINGERPRINTS = """
from bandit_agents import *
from bandit_agents.engine.compiler import kernels
from bandit_gym import *

def note(part, *arguments):
    print(part.fingerprint, part.built_in)
    return lambda *arguments: 0

kernels.kernel = note
for kind in POLICIES.values():
    Agent(kind(), 3, (0, 1), n_features=2, stop=None if kind in (Restarting, GLRKLUCB) else Confident())
from bandit_agents.results.experiment import Experiment
from bandit_agents.simulation.compiled import CompiledRunner
for problem in KArmedBandit(), GaussianBandit(drift=0.1), LinearBandit(), SegmentBandit(), SwitchingBandit():
    CompiledRunner(Experiment(problem, 10, 100, 0, 1), Greedy()).prepare()
"""


def test_every_built_in_kernel_has_the_same_name_in_another_process():
    first, second = (subprocess.check_output([sys.executable, "-c", FINGERPRINTS], text=True) for _ in range(2))
    assert first == second
    assert first.count("True") == len(first.splitlines()) > 50


def test_a_full_disk_only_costs_the_cache(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(numba_internals, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(numba_internals, "machine_code", str.encode)
    monkeypatch.setattr(os, "fsync", full_disk)
    assert cache.cached("name", lambda: "kernel") == "kernel"
    assert not list(tmp_path.iterdir())
