"""Whatever is imported, grown, corrected, merged, damaged and repaired, no row is lost or doubled.

A world has true rows, and a store is given windows on them. The test keeps what the store should hold.
"""

import random
import shutil
from collections import Counter
from datetime import datetime, timedelta
from itertools import combinations

import pandas as pd
import pytest

import whatwins
from tests.arrow_games import stored_games
from tests.made_games import pgn_game
from whatwins.games.store.manifest import Store

STEPS, ROWS = 16, 120


class Contests:
    """Two leagues that play on the same days.

    A pair may meet twice in a day, unless a table may end between the two: that is rightly refused.
    """

    refuses_corrections = True

    def __init__(self, dice, is_dated):
        self.is_dated = is_dated
        self.flags = {"winner": "white", "loser": "black"} | ({"time": "day"} if is_dated else {})
        self.rows = {}
        for league in "ab":
            for day in range(ROWS // 3):
                numbers = range(3 * day, 3 * day + 3)
                draw = dice.choices if numbers[0] // 10 == numbers[-1] // 10 else dice.sample
                for number, pair in zip(numbers, draw(list(combinations(range(8), 2)), k=3), strict=True):
                    sides = [f"{league}{one}" for one in dice.sample(pair, 2)]
                    self.rows[league, number] = (*sides, datetime(2024, 1, 1) + timedelta(day), 1)

    def correct(self, row):
        white, black, day, score = self.rows[row]
        self.rows[row] = (black, white, day, score)

    def source(self, rows, path, dice):
        frame = pd.DataFrame([self.rows[row][:3] for row in rows], columns=["white", "black", "day"])
        frame.iloc[:, : len(self.flags)].to_csv(path.with_suffix(".csv"), index=False)
        return frame if dice.random() < 0.2 else path.with_suffix(".csv")

    def as_stored(self, row):
        white, black, day, score = self.rows[row]
        return white, black, day if self.is_dated else None, score


class Chess:
    """League a has ids. League b has none, and its files may lack the moves."""

    refuses_corrections = False

    def __init__(self, dice):
        self.flags, self.rows = {}, {}
        for league in "ab":
            for number in range(ROWS):
                at = datetime(2024, 1, 1) + timedelta(hours=8 * number)
                self.rows[league, number] = (*(f"{league}{one}" for one in dice.sample(range(8), 2)), at, 1)

    def correct(self, row):
        *game, score = self.rows[row]
        self.rows[row] = (*game, 1 - score if row[0] == "a" else score)

    def source(self, rows, path, dice):
        games, moves = [], dice.choice(["", "1. e4 e5"])
        for league, number in rows:
            white, black, at, score = self.rows[league, number]
            site = {} if league == "a" else {"Site": "Club"}
            games.append(
                pgn_game(number, white, black, at=at, moves=moves, Result=f"{score}-{1 - score}", **site)
            )
        path.with_suffix(".pgn").write_text("".join(games))
        return path.with_suffix(".pgn")

    def as_stored(self, row):
        return self.rows[row]


class Run:
    def __init__(self, world, folder, dice):
        self.world, self.folder, self.dice = world, folder, dice
        self.store, self.windows = folder / "store", {}
        self.held = set()

    def give(self, name, store=None, **options):
        source = self.world.source(self.windows[name], self.folder / name, self.dice)
        return whatwins.ingest(source, store=store or self.store, **self.world.flags, **options)

    def window(self, league):
        """Its edges are far from those of the others, since a row or two in common prove nothing."""
        first = 10 * self.dice.randrange(ROWS // 10 - 2)
        return [(league, number) for number in range(first, min(first + 10 * self.dice.randint(2, 5), ROWS))]

    def add(self, store=None):
        name = f"table{len(self.windows)}"
        self.windows[name] = self.window(self.dice.choice("ab"))
        self.give(name, store)
        self.held.update(self.windows[name])

    def grow(self):
        name = self.dice.choice(list(self.windows))
        league, last = self.windows[name][-1]
        self.windows[name] += [(league, number) for number in range(last + 1, min(last + 11, ROWS))]
        self.give(name)
        self.held.update(self.windows[name])

    def correct(self):
        name = self.dice.choice(list(self.windows))
        self.give(name)  # Else the correction may bring back the very file that the store has seen.
        before = stored_games(self.store)
        self.world.correct(self.dice.choice(self.windows[name]))
        if self.world.refuses_corrections:
            with pytest.raises(whatwins.UsageError, match="--overlap"):
                self.give(name)
        else:
            self.give(name)
        assert Counter(self.rows_of(before)) == Counter(self.rows_of(stored_games(self.store)))
        self.give(name, overlap="replace")

    def merge(self):
        """With a copy that has gone its own way."""
        copy = shutil.copytree(self.store, self.folder / f"copy{len(self.windows)}")
        self.add(copy)
        self.add()
        stores, self.store = [copy, self.store], self.folder / f"merged{len(self.windows)}"
        whatwins.ingest(*self.dice.sample(stores, 2), store=self.store)

    def damage_and_repair(self):
        part = self.dice.choice(Store.open(self.store).parts)
        lost = Counter(self.rows_of(part.read()))
        self.dice.choice([part.path.unlink, lambda: part.path.write_bytes(b"PAR1")])()
        names = self.dice.sample(list(self.windows), len(self.windows))
        for name in names * 2:
            try:
                self.give(name)
            except whatwins.DataError as error:
                assert "a part of the store" in str(error)
                continue
            if Store.open(self.store).parts.count(part):
                continue
            found, expected = self.found(), self.expected()
            assert not found - expected and not expected - found - lost
            if not self.says_lost():
                assert found == expected
                return

    def says_lost(self):
        return any("lost" in warning for warning in Store.open(self.store).warnings)

    def rows_of(self, games):
        return zip(
            *(games[name].to_pylist() for name in ("white", "black", "started_at", "score")), strict=True
        )

    def found(self):
        return Counter(self.rows_of(stored_games(self.store)))

    def expected(self):
        return Counter(map(self.world.as_stored, self.held))


WORLDS = {
    "dated": lambda dice: Contests(dice, is_dated=True),
    "undated": lambda dice: Contests(dice, is_dated=False),
    "chess": Chess,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("world", WORLDS)
def test_no_row_is_lost_or_doubled(tmp_path, world, seed):
    dice = random.Random(seed)
    run = Run(WORLDS[world](dice), tmp_path, dice)
    run.add()
    steps = [run.add, run.grow, run.correct, run.merge, run.damage_and_repair]
    for step in steps + dice.choices(steps, k=STEPS - len(steps)):
        step()
        assert run.found() == run.expected(), step.__name__
        assert not run.says_lost(), step.__name__
