import importlib
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client, LocalCluster

from bandit_agents import UCB1, Policy, simulate
from bandit_agents.cli import main
from bandit_agents.simulation import workers
from helpers import assert_same_results

# Dask leaves the sockets of a killed worker to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster, Client(cluster) as client:
        yield client


def test_an_own_policy_gives_the_local_results(client):
    class Cautious(Policy):
        def score(self, arm, run):
            return arm.mean + 10 / (1 + arm.pulls)

    arguments = "GaussianBandit-v0", [Cautious(), UCB1()], 2000, 300
    assert_same_results(simulate(*arguments, executor=client.get_executor()), simulate(*arguments))


def test_the_command_line_takes_a_scheduler(client, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from bandit_agents import Policy\nclass Mine(Policy):\n"
        "    def score(self, arm, run): return arm.mean - arm.pulls / 9\n"
    )
    tables, words = [], ["-a", f"{tmp_path / 'mine.py'}:Mine", "--steps", "500", "--format", "json"]
    for extra in [], ["--scheduler", client.scheduler.address]:
        assert main(words + extra) == 0
        tables.append(json.loads(capsys.readouterr().out))
    assert tables[0] == tables[1]


PLAYER = """
ARM, SEEN = {}, []
class Stubborn:
    def act(self): return ARM
    def update(self, arm, reward): SEEN.append(reward)
"""


def test_a_worker_with_other_code_is_refused(client, tmp_path, monkeypatch):
    for side, arm in ("ours", 1), ("theirs", 2), ("same", 1):
        (tmp_path / side).mkdir()
        (tmp_path / side / "stubborn.py").write_text(PLAYER.format(arm))
    monkeypatch.syspath_prepend(tmp_path / "ours")
    player = importlib.import_module("stubborn").Stubborn()

    def install(folder):
        sys.path.insert(0, folder)
        sys.modules.pop("stubborn", None)

    def play():
        return simulate("KArmedBandit-v0", player, 10, 2, executor=client.get_executor(pure=False))

    with pytest.raises(ValueError, match=r"a worker lacks .*'stubborn'"):
        play()
    client.run(install, str(tmp_path / "same"))
    # By the third time, a worker's SEEN has grown.
    for _ in range(3):
        assert play()["Stubborn"].pulls.tolist() == [[0, 10, 0, 0, 0]] * 2
    client.run(install, str(tmp_path / "theirs"))
    with pytest.raises(ValueError, match="another version of Stubborn"):
        play()
    monkeypatch.setattr(workers, "release", lambda: "9.9")
    with pytest.raises(ValueError, match=r"a worker has release .* not 9\.9"):
        play()


def test_a_scheduler_without_workers_and_its_end_get_one_line_each(caplog, monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_BETWEEN_LOOKS", 0)
    with (
        LocalCluster(n_workers=0, **LOCAL) as cluster,
        Client(cluster.scheduler_address, timeout=2, set_as_default=False) as client,
        ThreadPoolExecutor(1) as background,
    ):
        job = background.submit(simulate, "KArmedBandit-v0", UCB1(), executor=client.get_executor())
        while "no workers" not in caplog.text:
            assert not job.done()
            time.sleep(0.05)
        cluster.close()
        with pytest.raises(ConnectionError, match="scheduler has stopped"):
            job.result(60)
    assert caplog.text.count("no workers") == 1


def test_a_killed_worker_changes_nothing(client):
    arguments = "KArmedBandit-v0", UCB1(), 500_000, 1024
    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as background:
        remote = background.submit(simulate, *arguments, executor=client.get_executor(pure=False))
        while not (busy := [address for address, tasks in client.processing().items() if tasks]):
            assert not remote.done()
            time.sleep(0.01)
        psutil.Process(pids[busy[0]]).kill()
        assert not remote.done()
        assert_same_results(remote.result(), simulate(*arguments))
