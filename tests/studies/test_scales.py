"""No study mixes the evaluations of two evaluators in silence."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import whatwins
from whatwins.api.loading import open_selection
from whatwins.studies.player import leads
from whatwins.studies.player.history import load_history
from whatwins.studies.player.played import load_played

pytestmark = pytest.mark.slow

ENGINE = "It's an engine, 500 nodes"
LEFT_OUT = "uses the 300 games evaluated by It's an engine at 500 nodes, and leaves out 100 on another scale"


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Of one player's games, whose evaluations foretell the result. Each fourth game's are far larger."""
    folder = tmp_path_factory.mktemp("scales")
    whatwins.simulate(folder / "games.pgn", games=400, players=1, shape="histories")
    games = whatwins.sql(folder / "games.pgn", "SELECT * RENAME (moves AS uci) FROM games")
    is_own = np.arange(len(games)) % 4 == 0
    centipawns = np.random.default_rng(0).normal(200 * (games["score"] - 0.5), 250) * np.where(is_own, 9, 1)
    games["evaluations"] = [[int(one)] * plies for one, plies in zip(centipawns, games["plies"], strict=True)]
    mixed = games.assign(evaluated_by=np.where(is_own, "source", ENGINE))
    kinds = {
        "mixed": mixed,
        "some": mixed.assign(evaluations=mixed["evaluations"].where(~is_own, None)),
        "engine": games.assign(evaluated_by=ENGINE),
        "source": games,
    }
    for name, table in kinds.items():
        whatwins.ingest(table, store=folder / name)
    return {name: folder / name for name in kinds}


@pytest.mark.parametrize("term", ["evaluation", "lead=abs(evaluation) * sign(evaluation)"])
def test_worth_takes_the_commonest_scale_and_says_so(stores, term):
    mixed, some = (whatwins.worth(stores[name], term=term) for name in ("mixed", "some"))
    assert_frame_equal(mixed.tables["effects"], some.tables["effects"])
    assert LEFT_OUT in mixed.answers[0].warning
    assert "Only 300 of 400 games have evaluations" in some.answers[0].warning


def test_only_the_sources_evaluations_are_called_chosen(stores):
    engine, source = (whatwins.worth(stores[name], term="evaluation") for name in ("engine", "source"))
    assert "chosen few" in source.answers[0].warning
    assert not [one for one in engine.findings + engine.warnings if "chosen" in one or "analyse" in one]


def test_a_term_that_may_choose_its_own_scale_gets_them_all_and_a_warning(stores):
    for term in ("own=if(evaluated_by = 'source', evaluation, 0)", {"own": lambda rows: rows["evaluation"]}):
        result = whatwins.worth(stores["mixed"], term=term)
        assert result.games > 300
        assert any("different scales (300 by It's" in one for one in result.warnings)


def test_positions_tells_of_mixed_scales_and_of_games_without_a_loss(stores, tmp_path):
    mixed, some = (
        whatwins.positions(stores[name], snapshot="all", last=8, output=tmp_path / "rows.parquet")
        for name in ("mixed", "some")
    )
    assert any("different scales" in one for one in mixed.warnings) and len(mixed.findings) == 1
    assert not some.warnings and "without evaluations. `whatwins analyse" in some.findings[1]


def test_the_players_leads_mistakes_and_evaluations_are_on_one_scale(stores):
    warnings = {}
    for name, store in stores.items():
        with open_selection([store], {}) as selection:
            games, _ = load_history(selection, selection.dominant_player, 5)
            played = load_played(selection, selection.dominant_player, games)
        on_scale = games["evaluated_by"] == ("source" if name == "source" else ENGINE)
        assert on_scale.sum() == (300 if name in ("mixed", "some") else 400)
        for has_them in (
            games["mistakes"].notna(),
            games["evaluation_lead"].notna(),
            played.evaluations.lengths > 0,
        ):
            assert list(has_them) == list(on_scale)
        warnings[name] = leads.analyse(games).answers[-1].warning
    assert LEFT_OUT in warnings["mixed"] and "Only 300 of 400" in warnings["some"]
    assert [name for name in warnings if "someone chose" in warnings[name]] == ["source"]
    assert not warnings["engine"]
