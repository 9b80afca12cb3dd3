"""What a page saves, held to what --figures writes: from a file and from a notebook's frame."""

from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest

import whatwins
from tests.browsers import DESKTOP, drawn, opened, unfold
from whatwins.render.figures import csv_file
from whatwins.render.layout import MOST_ROWS
from whatwins.render.marks import BLUE

pytestmark = [
    pytest.mark.slow,
]


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    games = tmp_path_factory.mktemp("saving") / "club.pgn"
    whatwins.simulate(games, games=300, players=2, shape="histories", variant="atomic")
    games.write_text(games.read_text().replace('"player1"', '"=Åsa\ufffe"'), encoding="utf-8")
    result = whatwins.summary(games)
    long = pd.DataFrame({"name": "=1+1", "number": [None, *range(-MOST_ROWS, 100)]})
    return replace(result, tables=result.tables | {"long": long})


def saved(page, content, name):
    with page.expect_download() as download:
        content.locator(f"[data-file='{name}']").click()
    assert download.value.suggested_filename == name
    return download.value.path().read_bytes()


@pytest.mark.parametrize("place", ["file", "notebook"])
def test_a_dark_page_saves_light_charts_with_their_titles_and_whole_tables(browser, summary, tmp_path, place):
    device = DESKTOP | {"color_scheme": "dark"}
    if place == "file":
        summary.to_html(tmp_path / "page.html")
        page = content = opened(browser, tmp_path / "page.html", device)
    else:
        page = browser.new_page(**device)
        page.set_content(summary._repr_html_())
        content = drawn(page.frames[1])
    unfold(content)

    svg = saved(page, content, "summary-ratings.svg")
    words = " ".join(ElementTree.fromstring(svg).itertext())
    for part in ("Ratings over time", "Atomic · 300 simulated games · Source: club.pgn", "=Åsa"):
        assert part in words
    assert BLUE.encode() in svg and b'fill="white"' in svg
    assert saved(page, content, "summary-ratings.png").startswith(b"\x89PNG")

    for name in ("players", "long"):
        table = saved(page, content, f"summary-{name}.csv")
        assert table == csv_file(summary.tables[name])
    assert table.splitlines()[:3] == [b"name,number", b"'=1+1,", b"'=1+1,-200.0"]
    assert len(table.splitlines()) == 302
    assert "first 200 of 301 rows, and only these are sorted" in content.locator("main").inner_text()
