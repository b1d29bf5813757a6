"""The machine code that processors other than this one get. It is read, and not run."""

import os
import platform
import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="reads x86 code")

JOB = """
import numba
from bandit_agents import UCBTuned, simulate
from bandit_agents.engine.compiler import cache

def print_code(name, compile_kernel):
    print(compile_kernel().library.get_asm_str())
    print("THE USER'S", *numba.njit("void(float64[::1])")(halve).inspect_asm().values())
    raise SystemExit

def halve(numbers):
    for index in range(len(numbers)):
        numbers[index] /= 2

cache.cached = print_code
simulate("KArmedBandit-v0", UCBTuned(), 10, 16)
"""


def code_for(processor, features):
    """That of a kernel, and that of a user's own Numba function."""
    variables = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features, "NUMBA_BOUNDSCHECK": "0"}
    return subprocess.check_output([sys.executable, "-c", JOB], env=os.environ | variables, text=True).split(
        "THE USER'S"
    )


def test_only_our_kernels_take_the_whole_of_an_intel_register():
    ours, theirs = code_for("icelake-server", "+avx512f")
    assert set(re.findall(r"vsqrtpd\s+%(\w)mm", ours)) == {"z"}
    assert "%ymm" in theirs
    assert "%zmm" not in theirs


def test_a_score_after_an_early_return_is_vector_code_under_avx2():
    ours, _ = code_for("haswell", "")
    assert re.search(r"vsqrtpd\s+%ymm", ours)
    assert "vsqrtsd" not in ours
