"""Write the README's pictures. Needs Chromium, Stockfish and the outside data, for Magnus Carlsen's games."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import whatwins
from tests.shared_data import SHARED

DOCS = Path(__file__).parents[1] / "docs"
CARLSEN = SHARED / "data" / "histories" / "DrNykterstein.pgn.zst"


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
        own = whatwins.player(CARLSEN, engine="stockfish", last=2000)
        photograph(own, folder, DOCS / "player.png")
        photograph(whatwins.demo(output=None), folder, DOCS / "report.png")


if __name__ == "__main__":
    main()
