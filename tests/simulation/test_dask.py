import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client, LocalCluster

from bandit_agents import UCB1, Policy, simulate
from bandit_agents.cli import main
from helpers import assert_same_results

# Dask leaves the sockets of a killed worker to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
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


def test_a_killed_worker_changes_nothing(client):
    arguments = "KArmedBandit-v0", UCB1(), 500_000, 1024
    workers = client.run(os.getpid)
    with ThreadPoolExecutor(1) as background:
        remote = background.submit(simulate, *arguments, executor=client.get_executor(pure=False))
        while not (busy := [address for address, tasks in client.processing().items() if tasks]):
            assert not remote.done()
            time.sleep(0.01)
        psutil.Process(workers[busy[0]]).kill()
        assert not remote.done()
        assert_same_results(remote.result(), simulate(*arguments))
