"""Runs every example of the README and the docs: the `python` blocks, and the commands in `bash` blocks.

Blocks that install the project are marked `sh`, and CI runs their like.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(language, code, folder):
    if language == "python":
        named = re.match(r"# (\w+\.py)\n", code)
        script = folder / (named[1] if named else "example.py")
        script.write_text(code, encoding="utf-8")
        return [[sys.executable, script]]
    lines = [shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines()]
    programs = sysconfig.get_path("scripts")
    return [
        [sys.executable if words[0] == "python" else shutil.which(words[0], path=programs), *words[1:]]
        for words in lines
        if words
    ]


def stop(server):
    for process in [*server.children(recursive=True), server]:
        process.kill()
    server.wait()


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_every_example_runs(page, tmp_path):
    for folder in "examples", "scripts":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    options = {"cwd": tmp_path, "env": os.environ | {"MPLBACKEND": "agg"}}
    with ExitStack() as servers:
        for language, code in examples(page):
            for command in commands(language, code, tmp_path):
                if command[-1] == "&":
                    servers.callback(stop, psutil.Popen(command[:-1], **options))
                else:
                    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
                    assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
