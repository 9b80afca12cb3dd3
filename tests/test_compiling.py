"""The cache of compiled kernels, tried with a small kernel in processes of its own."""

import os
import pkgutil
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
from numba.core.dispatcher import Dispatcher

from whatwins.code_on_disk import PACKAGE
from whatwins.compiling_words import WORDS

pytestmark = pytest.mark.slow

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
    assert (first.stdout, "Compiling code for toy;" in first.stderr) == ("14 compiled\n", True)
    (file,) = (tmp_path / "cache").rglob("sum_of_squares-*")
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 4
    file.write_bytes(content)
    assert run().stdout == "14 compiled\n"
    last = run()
    assert (last.stdout, last.stderr) == ("14 loaded\n", "")


def test_every_module_that_compiles_has_its_words():
    compiling = set()
    for found in pkgutil.walk_packages([str(PACKAGE)], "whatwins."):
        contents = {} if found.name.endswith("__main__") else vars(import_module(found.name))
        kernels = [value for value in contents.values() if isinstance(value, Dispatcher)]
        compiling |= {one.__module__ for one in kernels if not one.targetoptions.get("no_cpython_wrapper")}
        if "warm_up" in contents:
            compiling.add(found.name)
    assert compiling == set(WORDS)


def test_each_run_names_what_it_compiles_and_says_when_that_is_more_of_the_same(run):
    start = "import logging; logging.basicConfig(level='INFO', format='%(message)s'); import numpy as np"
    ratings = "from whatwins.stats.glicko import *; after_idling(LICHESS_NEWCOMER, 1.0, LICHESS)"
    more = "rate_game(LICHESS_NEWCOMER, LICHESS_NEWCOMER, 1.0, 0.0, LICHESS)"
    ids = "from whatwins.games.keys import *; hashes([pa.array(['a'])], np.ones(1))"
    assert run(f"{start}; {ratings}").stderr == "Compiling code for Glicko-2 ratings; later runs reuse it.\n"
    assert run(f"{start}; {ratings}; {more}; {ids}").stderr.splitlines() == [
        "Compiling more code for Glicko-2 ratings; later runs reuse it.",
        "Compiling code for the ids of games; later runs reuse it.",
    ]
    assert run(f"{start}; {ratings}; {more}; {ids}").stderr == ""


def test_numba_is_left_as_it_was_for_other_programs(run):
    done = run("""
from numba.core.types import BaseFunction
before = BaseFunction.get_call_type
import toy; toy.warm_up(); print(BaseFunction.get_call_type is before)""")
    assert done.stdout == "True\n"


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


def test_of_modules_that_are_compiled_in_turn_the_first_does_not_wait_for_the_second(run, tmp_path):
    (tmp_path / "endless.py").write_text("def warm_up(): __import__('threading').Event().wait()")
    done = run(f"""
import toy
from whatwins.compiling_ahead import compiling_ahead, wait_for
with compiling_ahead(["toy", "endless"], 2, in_turn=True): wait_for("toy"); {REPORT}""")
    assert done.stdout == "14 loaded\n"
    assert done.stderr.count("Compiling code for toy;") == 1


def test_a_table_without_moves_compiles_nothing_the_second_time(run, tmp_path):
    (tmp_path / "games.csv").write_text("white,black,result\nAnn,Bea,1-0\n")
    program = "import whatwins; whatwins.ingest('games.csv', store={!r}, jobs=2)".format
    run(program("first"))
    again = run(f"""
import logging, sys
logging.basicConfig(level="INFO")
sys.addaudithook(lambda event, details: event == "subprocess.Popen" and print(details[1]))
{program("second")}""")
    assert (again.stdout, "Compiling" in again.stderr) == ("", False)


def test_a_path_among_the_places_to_import_from(run):
    done = run(f"""
import pathlib, sys, toy
sys.path.append(pathlib.Path("elsewhere"))
from whatwins.compiling_ahead import compiling_ahead, wait_for
with compiling_ahead(["toy"], 2): wait_for("toy"); {REPORT}""")
    assert done.stdout == "14 loaded\n"


SCALED = """
from whatwins.compiling import kernel
from whatwins.factor import FACTOR

@kernel
def scaled(x):
    return FACTOR * x + 0

def warm_up():
    scaled(1)
"""
LOAD = "import whatwins.scaling as scaling"
CALL = "print(scaling.scaled(5))"


def upgrade(module, old, new):
    file = f"__import__('pathlib').Path('whatwins/{module}.py')"
    return f"{file}.write_text({file}.read_text().replace({old!r}, {new!r}))"


NEW_FACTOR, NEW_KERNEL = upgrade("factor", "2", "30"), upgrade("scaling", "+ 0", "+ 140")
AHEAD = """from whatwins.compiling_ahead import compiling_ahead, wait_for
with compiling_ahead(["whatwins.scaling"], 2): wait_for("whatwins.scaling")"""


@pytest.mark.parametrize(
    ("steps", "printed"),
    [
        pytest.param([LOAD, NEW_KERNEL, CALL], "10", id="the kernel"),
        pytest.param(["import whatwins.factor", NEW_FACTOR, LOAD, CALL], "10", id="what it imports"),
        pytest.param([LOAD, NEW_FACTOR, AHEAD, CALL], "10", id="before compiling ahead"),
        pytest.param(
            [LOAD, CALL, NEW_KERNEL, "__import__('importlib').reload(scaling)", CALL], "10 150", id="reloaded"
        ),
    ],
)
def test_an_upgrade_under_a_live_process_never_mixes_old_and_new_code(run, tmp_path, steps, printed):
    package = shutil.copytree(PACKAGE, tmp_path / "whatwins")
    (package / "factor.py").write_text("FACTOR = 2")
    (package / "scaling.py").write_text(SCALED)
    live = run("\n".join(steps))
    assert live.stdout.split() == printed.split()
    assert live.stderr.count("Restart Python") == 1
    assert run(f"{LOAD}; {CALL}").stdout == "150\n"
