import pkgutil
import re
from datetime import datetime
from importlib import import_module

import pandas as pd

from whatwins.render import views
from whatwins.render.layout import lay_out
from whatwins.render.page import as_page
from whatwins.result import Answer, Result
from whatwins.studies.momentum.chess.luck import PLAYING_ON


def test_notes_are_plain_text_without_markdown():
    modules = [import_module(f"{views.__name__}.{one.name}") for one in pkgutil.iter_modules(views.__path__)]
    notes = [view.note for module in modules for view in getattr(module, "TABLES", {}).values()]
    assert any(notes)
    assert [note for note in notes if note and "`" in note] == []


def test_a_command_in_a_sentence_is_set_as_code_and_a_name_keeps_its_backtick():
    text = "`whatwins analyse <b>` adds those of O`neill and D`arcy."
    answer = Answer("Why?", "So", text, warning=text, pinned=True, brief=text)
    result = Result("study", "A", 1, findings=[text], warnings=[f"And {text}"], answers=[answer], note=text)
    main = re.search("<main>.*</main>", as_page(result), re.DOTALL)[0]
    assert main.count("<code>whatwins analyse &lt;b&gt;</code> adds those of O`neill and D`arcy.") == 5
    assert "`whatwins" not in main


def test_settings_are_written_for_people():
    settings = {"speed": ("blitz",), "history": [1, 2], "alias": (("Ann", "ann2"),), "no_berserk": True}
    settings |= {"since": datetime(2021, 6, 1), "min_base": 60.0, "line": "", "by": None, "seed": 0}
    assert lay_out(Result("study", "A", 1, settings)).sections[0].settings == (
        "speed: blitz; history: 1, 2; alias: Ann = ann2; no berserk: yes; since: 2021-06-01 00:00; "
        "min base: 60; seed: 0"
    )


def test_a_table_too_large_for_a_page_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("whatwins.render.page._MOST_CELLS", 10)
    page = as_page(Result("study", "A", 1, tables={"rows": pd.DataFrame({"number": range(11)})}))
    assert "too large for a page" in page
    assert "data-packed" not in page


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
