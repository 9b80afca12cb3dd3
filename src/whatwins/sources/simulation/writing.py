"""Simulated games as PGN, in the shape of a Lichess dump."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import SIMULATED_MARK
from whatwins.rules.board import ONGOING
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.sources.simulation.library import Library

_DAY = 86_400
_SPEEDS = {60: "Bullet", 120: "Bullet", 180: "Blitz", 600: "Rapid"}
_LARGEST_CHANGE = 700


@dataclass(frozen=True)
class PgnWriter:
    """`run` makes the ids differ from those of other simulations. Ids from `players` on are strangers."""

    variant: str
    run: str
    players: int
    fens: list[str]
    library: Library

    def text(self, games: np.ndarray, dealt: np.ndarray, movetext: pa.Array, first_number: int) -> pa.Buffer:
        """The PGN of `GAME` records, each with its playout in `dealt` and its `movetext`."""
        name = DISPLAY_NAMES[self.variant]
        clock = np.searchsorted(list(_SPEEDS), games["base"])
        pool = _pick(list(_SPEEDS.values()), clock) if self.variant == "standard" else name
        occasion = _pick(["game", "tournament"], games["tournament"].astype(int))
        result = _pick(["0-1", "1/2-1/2", "1-0"], (2 * games["score"]).astype(int))
        days, seconds = np.divmod(games["started_at"], _DAY)
        date = _formatted(days * _DAY, "%Y.%m.%d")
        on_time = games["on_time"] & (self.library.playouts["outcome"][dealt] == ONGOING)
        tags = {
            "Event": ["Rated ", pool, " ", occasion, f" {SIMULATED_MARK}"],
            "Site": [f"simulated:{self.run}-", _digits(first_number + np.arange(len(games)))],
            "Date": [date],
            "Round": ["-"],
            "White": self._name(games["white"]),
            "Black": self._name(games["black"]),
            "Result": [result],
            "UTCDate": [date],
            "UTCTime": [pa.array(seconds.astype(np.int32), pa.time32("s")).cast(pa.string())],
            "WhiteElo": [_digits(games["white_rating"])],
            "BlackElo": [_digits(games["black_rating"])],
            "WhiteRatingDiff": [_signed(games["white_rating_change"])],
            "BlackRatingDiff": [_signed(games["black_rating_change"])],
            "TimeControl": [_digits(games["base"]), "+0"],
            "Termination": [_pick(["Normal", "Time forfeit"], on_time.astype(int))],
        }
        if self.variant in ("chess960", "horde", "racing-kings"):
            tags |= {"FEN": [_pick(self.fens, self.library.playouts["start"][dealt])], "SetUp": ["1"]}
        if self.variant != "standard":
            tags["Variant"] = [name]
        parts: list[str | pa.Array] = [""]
        for tag, value in tags.items():
            for part in (f'[{tag} "', *value, '"]\n'):
                # Each separate part costs a copy for every game.
                if isinstance(part, str) and isinstance(parts[-1], str):
                    part = parts.pop() + part
                parts.append(part)
        joined = pc.binary_join_element_wise(*parts, "\n", movetext, result, "\n\n", "")
        return joined.buffers()[2][: pc.sum(pc.binary_length(joined)).as_py()]

    def _name(self, ids: np.ndarray) -> list[pa.Array]:
        return [_pick(["player", "stranger"], (ids >= self.players).astype(int)), _digits(ids + 1)]


def _pick(words: list[str], indices: np.ndarray) -> pa.Array:
    return pa.array(words).take(indices)


def _digits(numbers: np.ndarray) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _signed(changes: np.ndarray) -> pa.Array:
    words = [f"{change:+}" for change in range(-_LARGEST_CHANGE, _LARGEST_CHANGE + 1)]
    return _pick(words, changes + _LARGEST_CHANGE)


def _formatted(seconds: np.ndarray, pattern: str) -> pa.Array:
    distinct = pa.array(seconds, pa.timestamp("s")).dictionary_encode()
    return pc.strftime(distinct.dictionary, pattern).take(distinct.indices)
