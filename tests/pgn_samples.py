"""Small games in PGN, and reading bytes as the product does."""

import io
from dataclasses import dataclass

import pyarrow as pa

from whatwins.games.schema import GAME_SCHEMA
from whatwins.games.store.records import Problem
from whatwins.rules.board import line_uci
from whatwins.sources.files.finding import read_stream
from whatwins.sources.source import ReadOptions
from whatwins.workers import Workers

SCHOLARS_MATE = "1. e4 e5 2. Bc4 Nc6 3. Qh5 Nf6 4. Qxf7# 1-0"
_SHUFFLE = ["Nf3", "Nf6", "Ng1", "Ng8"]


def game(moves=SCHOLARS_MATE, **tags):
    """Ten lines. A tag given as None is left out."""
    tags = {
        "Event": "Club night",
        "Site": "Hall",
        "Date": "2021.04.17",
        "Round": "1",
        "White": "first",
        "Black": "second",
        "Result": "1-0",
    } | tags
    return (
        "".join(f'[{name} "{value}"]\n' for name, value in tags.items() if value is not None)
        + f"\n{moves}\n\n"
    )


def commented(comments):
    """Knights go out and back, with a comment after each half-move."""
    return " ".join(f"{_SHUFFLE[ply % 4]} {{{comment}}}" for ply, comment in enumerate(comments))


def numbered_games(count):
    return "".join(
        game(Site=f"https://lichess.org/g{number:07}", White=f"w{number}") for number in range(count)
    )


@dataclass
class Reading:
    table: pa.Table
    problems: list[Problem]
    warnings: list[str]

    def __getitem__(self, column):
        return self.table[column].to_pylist()

    @property
    def lines(self):
        return [line_uci(moves) for moves in self["moves"]]

    @property
    def reports(self):
        return [(problem.line, problem.skipped) for problem in self.problems]


def gathered(batches):
    batches = list(batches)
    return Reading(
        pa.concat_tables(batch.games.cast(GAME_SCHEMA) for batch in batches),
        [problem for batch in batches for problem in batch.problems],
        [warning for batch in batches for warning in batch.warnings],
    )


def read(data, name="games.pgn", jobs=1, **options):
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return gathered(read_stream(stream, name, ReadOptions(**options), Workers(jobs)))
