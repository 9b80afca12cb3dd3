"""The ranking minds its doubt, and who is still there."""

import numpy as np
import pandas as pd
import pytest

import whatwins
from whatwins.stats.dominance import davids_scores

COLUMNS = {"winner": "winner", "loser": "loser", "time": "day"}


@pytest.fixture(scope="module")
def troop():
    """`old` beats everyone and leaves in 2001. `new` comes on the last day and beats the best, once."""
    rounds = [("a", "b"), ("b", "c"), ("a", "c"), ("b", "a"), ("a", "b"), ("c", "b"), ("b", "c")]
    rows = [("old", "a"), ("old", "b"), *rounds] * 20 + rounds * 60 + [("new", "a")]
    table = pd.DataFrame(rows, columns=["winner", "loser"])
    return table.assign(day=pd.date_range("2001-01-01", periods=len(table)))


def test_neither_the_departed_nor_the_barely_seen_rank_first(troop):
    result = whatwins.summary(troop, **COLUMNS)
    ranking = result.tables["ranking"].set_index("player")
    assert ranking["rating"].nlargest(2).index.tolist() == ["old", "new"]
    assert ranking.index[0] == "a"
    assert ranking.index[ranking["rank"].isna()].tolist() == ["old"]
    assert "As of 2002-08-24" in result.findings[1]
    assert "Not ranked: 1 contestant" in result.findings[1]


def test_until_gives_the_ranking_as_of_that_date(troop):
    ranking = whatwins.summary(troop, **COLUMNS, until="2001-05-31").tables["ranking"]
    assert ranking["player"].tolist() == ["old", "a", "b", "c"]
    assert ranking["rank"].tolist() == [1, 2, 3, 4]
    assert ranking["david_normalised"].is_monotonic_decreasing


def test_davids_scores_agree_with_the_matrix_formula():
    random = np.random.default_rng(0)
    sides = np.argsort(random.random((25, 7)), axis=1)[:, :2]
    score = random.choice([0, 0.5, 1], 25)
    wins = np.zeros((7, 7))
    np.add.at(wins, tuple(sides.T), score)
    np.add.at(wins, tuple(sides.T[::-1]), 1 - score)
    met = wins + wins.T
    plain = wins / np.maximum(met, 1)
    corrected = np.where(met > 0, plain - (plain - 0.5) / (met + 1), 0)

    def david(shares):
        won, lost = shares.sum(axis=1), shares.sum(axis=0)
        return won + shares @ won - lost - shares.T @ lost

    found = np.array(davids_scores(sides, score, 8))
    np.testing.assert_allclose(found[:, :7], [david(plain), david(corrected), (david(corrected) + 21) / 7])
    assert np.isnan(found[:, 7]).all()
