import subprocess
import sys

from bandit_agents.storage.files import replacing

WRITER = """
import sys
from bandit_agents.storage.files import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"theirs")
    print(flush=True)
    input()
"""


def test_a_killed_writers_file_is_removed_and_a_live_ones_is_not(tmp_path):
    def writer(name):
        process = subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / name], stdin=-1, stdout=-1)
        process.stdout.readline()
        return process

    with writer("live") as live:
        with writer("killed") as killed:
            killed.kill()
        assert len(list(tmp_path.glob(".*.partial"))) == 2
        with replacing(tmp_path / "ours") as file:
            file.write(b"ours")
        live.communicate(b"\n")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"live": b"theirs", "ours": b"ours"}
