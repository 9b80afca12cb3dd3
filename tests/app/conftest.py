import pytest

import whatwins


@pytest.fixture(autouse=True)
def nothing_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("WHATWINS_DOWNLOADS", str(tmp_path / "downloads"))


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """One simulated player's games."""
    path = tmp_path_factory.mktemp("app") / "games.pgn"
    whatwins.simulate(path, games=600, players=1, shape="histories", clocks=True)
    return path
