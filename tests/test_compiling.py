"""The cache of compiled kernels, tried with a small kernel in processes of its own."""

import os
import subprocess
import sys

import pytest

KERNELS = """
import logging

from whatwins.compiling import inner_kernel, kernel

logging.basicConfig(level="INFO")

@inner_kernel
def square(x):
    return x * x

@kernel
def sum_of_squares(n):
    total = 0
    for x in range(n):
        total += square(x)
    return total

def warm_up():
    sum_of_squares(1)
"""
REPORT = "print(toy.sum_of_squares(4), 'loaded' if toy.sum_of_squares.stats.cache_hits else 'compiled')"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "toy.py").write_text(KERNELS)

    def run(program=f"import toy; {REPORT}"):
        environment = os.environ | {"WHATWINS_CACHE": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_a_damaged_file_is_compiled_again_and_mended(run, tmp_path):
    first = run()
    assert (first.stdout, "Compiling" in first.stderr) == ("14 compiled\n", True)
    (file,) = (tmp_path / "cache").rglob("sum_of_squares-*")
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 4
    file.write_bytes(content)
    assert run().stdout == "14 compiled\n"
    last = run()
    assert (last.stdout, last.stderr) == ("14 loaded\n", "")


def test_a_cache_that_cannot_be_written_costs_only_time(run, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    done = run(f"""
import toy
from whatwins.compiling_ahead import compiling_ahead, wait_for
with compiling_ahead(["toy"], 2): wait_for("toy"); {REPORT}""")
    assert done.stdout == "14 compiled\n"
    assert "Set WHATWINS_CACHE" in done.stderr


def test_a_kernel_that_is_compiled_ahead_is_waited_for(run):
    done = run(f"""
import toy
from whatwins.compiling_ahead import compiling_ahead, wait_for
with compiling_ahead(["toy"], 2): wait_for("toy"); {REPORT}""")
    assert done.stdout == "14 loaded\n"
