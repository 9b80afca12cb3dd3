import pkgutil
from importlib import import_module

import pandas as pd

from whatwins.render import views
from whatwins.render.page import as_page
from whatwins.result import Result
from whatwins.studies.momentum.chess.luck import PLAYING_ON


def test_notes_are_plain_text_without_markdown():
    modules = [import_module(f"{views.__name__}.{one.name}") for one in pkgutil.iter_modules(views.__path__)]
    notes = [view.note for module in modules for view in getattr(module, "TABLES", {}).values()]
    assert any(notes)
    assert [note for note in notes if note and "`" in note] == []


def momentum_page(**tables):
    tables["verdict"] = [{"points": None}]
    frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
    return as_page(Result("momentum", "Momentum", 100, tables=frames))


def test_a_control_is_not_offered_as_the_worth_of_berserk():
    page = momentum_page(controls=[{"term": "gamma_berserk", "estimate": -0.4, "lower": -0.5, "upper": -0.3}])
    assert "it is not what berserk is worth" in page
    assert "-0.5 to -0.3" in page


def test_the_playing_on_that_a_win_causes_is_told_from_the_share_who_play_on():
    page = momentum_page(luck_outcomes=[{"outcome": PLAYING_ON, "estimate": 5.0, "lower": 1.0, "upper": 9.0}])
    assert "playing on, as caused by a win" in page
    assert "answers another question" in page
