"""How long the warm app keeps its user waiting, by the clock: from the click in Chromium to the new page."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

import whatwins
from benchmarks.measure import SHARED_DATA, WHATWINS, command_cost, run_parts
from benchmarks.waiting import START_UP
from tests.browsers import DESKTOP, drawn, launched, visited
from tests.engines import STOCKFISH
from whatwins.app.address import PAGES

CARLSEN = SHARED_DATA / "histories" / "DrNykterstein.pgn.zst"
FILTER_TARGET, MOVE_TARGET = 1.5, 0.3
# Each keeps nearly all of his 10,024 games, and none has been asked for before.
LOWEST_RATINGS = (1500, 1600, 1700, 1800, 1900)

# The next frame is when the reader sees it.
_TIMED = """async ([control, arrived]) => {
    const started = performance.now();
    const tooLong = new Promise((_, fail) => setTimeout(fail, 120_000, `No ${arrived} after ${control}`));
    const changed = () => new Promise((go) => document.addEventListener("contentchanged", go));
    document.querySelector(control).click();
    do await Promise.race([changed(), tooLong]);
    while (!document.querySelector(arrived));
    await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
    return (performance.now() - started) / 1000;
}"""


@contextmanager
def app_in_browser(source: Path) -> Iterator[Page]:
    """With the defaults, so an engine runs if one is installed. It has no answers from earlier runs."""
    with TemporaryDirectory() as answers, sync_playwright() as playwright:
        variables = os.environ | {"WHATWINS_ENGINE_CACHE": answers}
        with subprocess.Popen([*WHATWINS, "serve", source], stdout=subprocess.PIPE, env=variables) as server:
            try:
                page = visited(launched(playwright), server.stdout.readline().decode().strip(), DESKTOP)
                page.set_default_timeout(600_000)
                page.wait_for_selector("#tab-explore")
                yield page
            finally:
                server.terminate()


def change_of_filter(page: Page, rating: int) -> float:
    """After a look at the page before, whose engine is still at work."""
    drawn(page).wait_for_timeout(2000)
    page.evaluate("(rating) => (document.getElementById('f-min_rating').value = rating)", rating)
    return page.evaluate(_TIMED, ["#filters button", "#content h1"])


def verdict(seconds: list[float], target: float) -> str:
    figures = f"{median(seconds):5.2f} s (from {min(seconds):.2f} to {max(seconds):.2f})"
    return f"{figures}, target {target}: {'met' if median(seconds) < target else 'MISSED'}"


def filters(quick: bool) -> Iterator[str]:
    if not CARLSEN.exists():
        print("The real games are absent.")
        return
    print(f"A change of filter on 10,024 games. Stockfish: {STOCKFISH or 'none'}")
    print(f"A start-up is {median(command_cost(*START_UP).cpu_seconds for _ in range(3)):.2f} s")
    with app_in_browser(CARLSEN) as page:
        # The pages with an engine come last, so that each meets only its own at work.
        for name in sorted(set(PAGES) - {"practise"}, key=lambda name: (name in ("player", "report"), name)):
            page.wait_for_selector("#status[hidden]", state="attached")
            page.evaluate(_TIMED, [f"#tab-{name}", "#content h1"])
            seconds = [change_of_filter(page, rating) for rating in LOWEST_RATINGS[: 1 if quick else None]]
            print(f"  {name:<12}{verdict(seconds, FILTER_TARGET)}", flush=True)
            if median(seconds) >= FILTER_TARGET:
                yield f"a change of filter in {name}"
            page.evaluate(_TIMED, ["#in-use a", "#content h1"])


def moves(quick: bool) -> Iterator[str]:
    games = 20_000 if quick else 1_000_000
    with TemporaryDirectory() as folder:
        whatwins.simulate(Path(folder, "games.pgn.zst"), games=games)
        whatwins.ingest(Path(folder, "games.pgn.zst"), store=Path(folder, "store"))
        with app_in_browser(Path(folder, "store")) as page:
            page.wait_for_selector("#status[hidden]", state="attached")
            started = time.perf_counter()
            page.evaluate(_TIMED, ["#tab-explore", ".move"])
            print(f"The explorer over {games:,} games is ready in {time.perf_counter() - started:.1f} s")
            steps = {"the first move": [], "later moves": [], "back to the start": []}
            for rank in range(1, 5):
                first = f".next tbody tr:nth-child({rank}) .move"
                steps["the first move"].append(page.evaluate(_TIMED, [first, ".board svg"]))
                steps["later moves"] += [page.evaluate(_TIMED, ["#on", ".board svg"]) for _ in range(7)]
                steps["back to the start"].append(page.evaluate(_TIMED, ["#to-start", ".board svg"]))
    for name, seconds in steps.items():
        print(f"  {name:<20}{verdict(seconds, MOVE_TARGET)}")
        if median(seconds) >= MOVE_TARGET:
            yield f"{name} in the explorer"


if __name__ == "__main__":
    run_parts(__doc__, {"filters": filters, "moves": moves})
