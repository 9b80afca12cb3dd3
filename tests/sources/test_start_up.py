import subprocess
import sys

import pytest

from tests.pgn_samples import game, read

IMPORT = """
import sys, whatwins
assert whatwins.ingest(sys.argv[1], store=sys.argv[2]).games == 1
print(*sys.modules)
"""


@pytest.mark.slow
def test_an_import_with_compiled_kernels_loads_only_what_it_needs(tmp_path):
    text = game(WhiteElo="1500", UTCTime="10:00:00")
    read(text)  # compiles
    (tmp_path / "games.pgn").write_text(text)
    command = [sys.executable, "-c", IMPORT, tmp_path / "games.pgn", tmp_path / "store"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"duckdb", "altair"} & set(loaded)
