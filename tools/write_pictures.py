"""Write the README's pictures, from simulated games. Needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from playwright.sync_api import sync_playwright

import whatwins
from tests.one_player import Traits, as_pgn, play
from whatwins.result import Origin, with_origin

DOCS = Path(__file__).parents[1] / "docs"
PLAYER = Traits(weak_opening="Scandinavian Defense", form=50, growth=350, warm_up=45, late_night=50)


def photograph(result: whatwins.Result, folder: Path, picture: Path) -> None:
    """The page down to the end of its first answers."""
    result.to_html(folder / "page.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 1400})
        page.goto((folder / "page.html").as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=240_000)
        height = page.evaluate("document.querySelector('.key').getBoundingClientRect().bottom + 8")
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": 1180, "height": height})


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        played = play(PLAYER, 20_000)
        played["started_at"] -= pd.DateOffset(years=5)
        games = as_pgn(played, folder / "games.pgn")
        games.write_text(games.read_text().replace('"Ada"', '"player1"'))
        own = with_origin(whatwins.player(games), Origin((games.name,), simulated=True))
        photograph(own, folder, DOCS / "player.png")
        photograph(whatwins.demo(output=None), folder, DOCS / "report.png")


if __name__ == "__main__":
    main()
