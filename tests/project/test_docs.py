"""Runs every example of the README and the docs: the `python` blocks, and the commands in `bash` blocks.

A `text` block after an example, under the same heading, must be what the example prints. In it, a line `...` stands
for any lines. Blocks that install the project are marked `sh`, and CI runs their like.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Each example's language and code, and the output that the page quotes for it, if any."""
    parts = re.findall(r"^```(\w*)\n(.*?)^```|^#", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [
        (language, code, quoted if following == "text" else None)
        for (language, code), (following, quoted) in pairwise([*parts, ("", "")])
        if language in ("python", "bash")
    ]


def matches(quoted, printed):
    lines = (r"(.*\n)*" if line == "..." else re.escape(line.rstrip()) + r" *\n" for line in quoted.splitlines())
    return re.fullmatch("".join(lines), printed.strip("\n") + "\n") is not None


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
    if page.name == "service.md" and sys.platform == "win32":
        pytest.skip("gunicorn does not run on Windows")
    for folder in "examples", "scripts":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    options = {"cwd": tmp_path, "env": os.environ | {"MPLBACKEND": "agg", "COLUMNS": "80", "PYTHONUTF8": "1"}}
    with ExitStack() as servers:
        for language, code, quoted in examples(page):
            printed = ""
            for command in commands(language, code, tmp_path):
                if command[-1] == "&":
                    servers.callback(stop, psutil.Popen(command[:-1], **options))
                else:
                    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
                    assert done.returncode == 0, f"{code}\n{done.stderr}"
                    printed += done.stdout
            assert quoted is None or matches(quoted, printed), f"{code}\nprints\n{printed}\nand not\n{quoted}"


def test_a_quoted_output_must_match(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\n# sum.py\nprint(2)\n```\nSo\n```text\n3\n```\n```bash\nls\n```\n# On\n```text\n```")
    assert examples(page) == [("python", "# sum.py\nprint(2)\n", "3\n"), ("bash", "ls\n", None)]
    assert matches("a\n...\nd 1.5\n", "a  \nb\nc\nd 1.5\n")
    assert not matches("a\n...\nd 1.5\n", "a\nb\nd 1x5\n")
    assert not matches("a\n", "a\nb\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def anchors(page):
    """As GitHub makes them from the headings. A second heading of one name gets a number."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose, re.M)]
    return [f"{name}-{names[:at].count(name)}".removesuffix("-0") for at, name in enumerate(names)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_section_leads_to_a_heading(page):
    links = re.findall(r"\]\((?!https:)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8"))
    assert [(file, name) for file, name in links if name not in anchors(page.parent / (file or page.name))] == []
