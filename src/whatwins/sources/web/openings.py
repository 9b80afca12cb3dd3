"""Lichess's list of named openings (CC0), which is fetched once."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.folders import whole_file
from whatwins.games.opening_names import eco_code
from whatwins.rules.notation import replay_lines
from whatwins.rules.stored_games import StoredGames
from whatwins.sources.web.service import Service

GITHUB = Service("GitHub", "openings", "https://raw.githubusercontent.com/lichess-org/chess-openings/master")

_HEADER = "eco\tname\tpgn"


def listed_openings() -> pa.Table:
    """Each opening's `eco` and `name`, and the hash of its `position`."""
    try:
        return pa.concat_tables(_kept_or_fetched(f"{letter}.tsv") for letter in "abcde")
    except DataError as error:
        raise DataError(f"--opening-names could not get Lichess's list of openings. {error}") from None


def _kept_or_fetched(name: str) -> pa.Table:
    path = GITHUB.folder / name
    with suppress(OSError, ValueError):  # A damaged file is fetched again.
        return _read(path.read_bytes())
    with GITHUB.turn(), GITHUB.connect() as connection:
        response = connection.fetch(f"{GITHUB.url}/{name}")
        if not response.is_success:
            raise connection.refusal(response)
        try:
            openings = _read(response.content)
        except ValueError as fault:
            raise DataError(f"What came as {name} was not kept: {fault}. Try again later.") from None
        with whole_file(path) as draft:
            draft.write_bytes(response.content)
    return openings


def _read(content: bytes) -> pa.Table:
    """Raises ValueError, which says what is wrong with the file."""
    if content.splitlines()[:1] != [_HEADER.encode()]:
        raise ValueError("it is not that list, so a proxy or a sign-in page may stand between")
    if not content.endswith(b"\n"):
        raise ValueError("it is cut short")
    rows = [line.decode(errors="replace").split("\t") for line in content.splitlines()[1:]]
    for number, row in enumerate(rows, 2):
        if len(row) != 3 or not (eco_code(row[0]) and row[1].strip()) or "\ufffd" in row[1]:
            raise ValueError(f"line {number} is not a code, a name and moves")
    replayed = replay_lines([moves for *_, moves in rows], "standard")
    games = StoredGames("standard", pa.table({"start_fen": replayed.start_fen, "moves": replayed.moves}))
    unplayable = np.flatnonzero(np.asarray(replayed.move_error.is_valid()) | (games.plies == 0))
    if len(unplayable):
        raise ValueError(f"the moves on line {unplayable[0] + 2} cannot be played")
    codes, names = (pa.array([row[column] for row in rows], pa.string()) for column in (0, 1))
    positions = np.concatenate([run.keys()[0] for run in games.positions(games.plies[:, None])])
    return pa.table({"eco": codes, "name": names, "position": positions})
