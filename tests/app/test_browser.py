"""The app in Chromium: real histories from the start page to a saved page, and moves in every variant."""

import io
import json
import re
import shlex
from urllib.parse import parse_qs, urlsplit

import chess
import chess.engine
import chess.pgn
import pyarrow as pa
import pytest
from playwright.sync_api import expect

import whatwins
from tests.browsers import DESKTOP, PHONE, drawn, opened, visited
from tests.engines import STOCKFISH, needs_stockfish
from tests.fake_services import FakeLichess
from tests.made_games import pgn_game, write_pgn
from tests.served import eventually, served
from tests.shared_data import SHARED, needs_shared

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("few_draws")]

expect.set_options(timeout=20_000)


def settled(page):
    page.wait_for_selector("body:not([aria-busy]) #status[hidden]", state="attached", timeout=240_000)
    return page


def options_of(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def board_of(page):
    return chess.Board(page.locator(".playable .board").get_attribute("data-fen"))


def middle_of(page, square):
    rect = page.locator(f".playable [data-square={square}]")
    page.locator(".playable").scroll_into_view_if_needed()
    box = rect.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def press(page, *squares, by_touch=False):
    for square in squares:
        (page.touchscreen.tap if by_touch else page.mouse.click)(*middle_of(page, square))


def play(page, move, by_touch):
    press(page, move[:2], move[2:4], by_touch=by_touch)
    if move[4:]:
        page.locator(".choose button", has_text=f"={move[4].upper()}").click()
    page.wait_for_url(re.compile(move))


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@needs_shared
@needs_stockfish
@pytest.mark.parametrize(
    ("way_in", "device"), [("site", DESKTOP), ("file", PHONE), ("site", PHONE), ("file", DESKTOP)]
)
def test_from_the_start_page_to_a_saved_page(browser, way_in, device, tmp_path, monkeypatch):
    with pa.input_stream(SHARED / "data" / "formats" / "lichess-api.ndjson.zst") as file:
        games = [json.loads(line) for line in file.read().splitlines()[:600]]
    (owner,) = set.intersection(
        *({side["user"]["name"] for side in one["players"].values()} for one in games)
    )
    history, is_phone = SHARED / "data" / "histories" / "cmrade.pgn.zst", device is PHONE
    monkeypatch.setenv("WHATWINS_ENGINE", STOCKFISH)
    with FakeLichess(games).standing_in(monkeypatch, tmp_path / "downloads"), served(nodes=200) as app:
        page = visited(browser, app.address, device | {"timezone_id": "Asia/Tokyo"})
        assert fits(page)
        if way_in == "site":
            source, limit, speed = f"lichess:{owner}", {"max_games": 500}, "blitz"
            page.get_by_label("Username").fill(owner)
            page.select_option("[name=max_games]", "500")
            page.get_by_role("button", name="Show me").click()
        else:
            source, limit, speed = history, {}, "bullet"
            page.set_input_files("[type=file]", history)
        page.wait_for_url(re.compile("/player"), timeout=240_000)
        whole = page.locator(".about").inner_text()

        if is_phone:
            page.click("#show-filters")
        page.click("#f-speed")
        page.get_by_role("checkbox", name=speed).check()
        page.wait_for_url(re.compile(f"speed={speed}"))
        page.keyboard.press("Escape")
        page.get_by_label("Opponent from").fill("1150")
        page.keyboard.press("Enter")
        page.wait_for_url(re.compile("min_opponent_rating=1150"))
        filters = {"speed": speed, "min_opponent_rating": 1150, **limit}
        expected = whatwins.player(source, timezone="Asia/Tokyo", nodes=200, **filters)
        headlines = [answer.headline for answer in expected.answers if answer.pinned]
        expect(settled(page).locator(".lead .headline")).to_contain_text(headlines)
        assert f" {expected.games} games" in page.locator(".about").inner_text()
        assert fits(drawn(page))
        assert page.locator(".lead .chart svg").count() or is_phone

        page.go_back()
        page.go_back()
        expect(page.locator(".about")).to_have_text(whole)
        expect(page.get_by_label("Opponent from")).to_have_value("")
        page.go_forward()
        page.go_forward()
        page.reload()
        expect(settled(page).locator(".lead .headline")).to_contain_text(headlines)

        explore(page, source, filters, is_phone)
        practise(page, expected, is_phone)

        page.click("#tab-player")
        expect(page.locator(".lead .headline")).to_contain_text(headlines)
        drawn(page).evaluate("scrollTo(0, 1500), document.getElementById('tab-summary').click()")
        page.wait_for_url(re.compile("/summary"))
        page.go_back()
        expect(page.locator(".lead .headline")).to_contain_text(headlines)
        eventually(lambda: page.evaluate("scrollY") == pytest.approx(1500, abs=2))
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(tmp_path / "saved.html")
        expect(page.locator("#saved")).to_be_visible()
        command = shlex.split(page.locator("#saved code").inner_text())
        assert command[:3] == ["whatwins", "player", source if way_in == "site" else history.name]
        assert {speed, "1150", "Asia/Tokyo"} <= set(command)
        assert not page.faults
        assert {urlsplit(url).netloc for url in page.requests_made} == {urlsplit(app.address).netloc}
    saved = opened(browser, tmp_path / "saved.html", device)
    expect(saved.locator(".lead .headline")).to_contain_text(headlines)
    assert not saved.faults


def explore(page, source, filters, is_phone):
    page.click("#tab-explore")
    page.click("#as-black")
    page.wait_for_url(re.compile("colour=black"))
    assert middle_of(settled(page), "h1")[1] < middle_of(page, "h8")[1]
    tree = whatwins.openings(source, colour="black", **filters).tables["tree"]
    commonest = tree[tree["line"].str.fullmatch(r"\w+")].nlargest(1, "games").iloc[0]
    cells = page.locator(".next tbody tr").first.locator("td")
    assert cells.nth(0).inner_text() == f"1. {commonest['san']}"
    assert int(cells.nth(3).inner_text()) == round(commonest["elo"])
    expect(cells.last).to_have_text(re.compile(r"[-+]\d+"))

    play(page, commonest["line"], is_phone)
    for _ in range(19):  # faster than the pages come
        page.keyboard.press("ArrowRight")
    expect(page.locator(".path a")).to_have_count(20)
    board = chess.Board()
    line = [chess.Move.from_uci(move) for move in options_of(page)["line"].split()]
    assert " ".join(page.locator(".path a").all_inner_texts()) == board.variation_san(line)
    assert page.locator(".latest a[href^='https://lichess.org/']").count()
    assert fits(page)
    page.go_back()
    expect(page.locator(".path a")).to_have_count(19)
    page.click("#flip")
    page.wait_for_url(re.compile("flipped"))
    assert middle_of(page, "h1")[1] > middle_of(page, "h8")[1]
    page.locator("#in-use a", has_text="black").click()
    expect(page.locator("#as-black")).to_be_visible()


def practise(page, expected, is_phone):
    page.click("#tab-practise")
    expect(page.locator("#verdict")).to_contain_text("Find a better move")
    tables = [expected.tables[name] for name in ("repeated_mistakes", "turning_points")]
    row = next(
        row for table in tables for row in table.itertuples() if chess.Board(row.fen) == board_of(page)
    )
    play(page, row.move, is_phone)
    expect(page.locator(".verdict")).to_contain_text(f"{row.san} does not hold")
    play(page, row.better, is_phone)
    expect(page.locator(".verdict")).to_contain_text(f"{row.better_san} holds")
    assert fits(page)

    page.click("#answer")
    expect(page.locator("#verdict")).to_contain_text("Find a better move")
    board = board_of(page)
    with chess.engine.SimpleEngine.popen_uci(STOCKFISH) as engine:
        ranked = engine.analyse(board, chess.engine.Limit(depth=6), multipv=board.legal_moves.count())
    page.get_by_label("Type a move").fill(board.san(ranked[-1]["pv"][0]))
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("does not hold")
    with page.expect_download() as download:
        page.click("#save")
    assert chess.pgn.read_game(io.StringIO(download.value.path().read_text())).board() == board


_960 = "rbbkrnnq/pppppppp/8/8/8/8/PPPPPPPP/RBBKRNNQ w KQkq - 0 1"


@pytest.mark.parametrize(
    ("tags", "line", "presses", "choice", "san"),
    [
        ({}, "e4 e5 Nf3 Nf6 Bc4 Bc5", ["e1", "g1"], None, "4. O-O"),
        ({}, "e4 e5 Nf3 Nf6 Bc4 Bc5", ["e1", "h1"], None, "4. O-O"),
        ({}, "a4 b5 axb5 a6 bxa6 Bb7 axb7 h6", ["b7", "a8"], "=N", "5. bxa8=N"),
        ({"Variant": "Crazyhouse"}, "e4 d5 exd5 Qxd5", ["e4"], "@e4", "@e4"),
        ({"Variant": "Chess960", "FEN": _960}, "Nf3 Nf6 Ng3 Ng6", ["d1", "e1"], None, "3. O-O"),
        ({"Variant": "Atomic"}, "Nf3 a6 Ne5 a5", ["e5", "f7"], None, "3. Nxf7#"),
    ],
)
def test_unusual_moves_can_be_played_on_the_board(browser, tmp_path, tags, line, presses, choice, san):
    games = write_pgn(tmp_path / "games.pgn", [pgn_game(0, moves=f"1. {line}", **tags)])
    with served(games) as app:
        page = visited(browser, str(app.get("/games/given/explore", line=line).url), DESKTOP)
        expect(page.locator("#reached")).to_contain_text("reached this position, and 1 ended here")
        press(page, *presses)
        if choice:
            page.locator(".choose button", has_text=choice).click()
        expect(page.locator(".path [aria-current]")).to_contain_text(san)
        expect(page.locator("#reached")).to_contain_text("None of these games")
        assert not page.faults


def test_the_explorer_by_keys_typing_and_dragging(browser, tmp_path):
    lines = ["1. e4 e5 2. Nf3"] * 3 + ["1. d4 d5 2. c4"] * 2 + ["1. d4 Nf6"]
    lines.append("1. e4 c5")
    with served(
        write_pgn(tmp_path / "games.pgn", [pgn_game(n, moves=one) for n, one in enumerate(lines)])
    ) as app:
        page = visited(browser, str(app.get("/games/given/explore").url), DESKTOP)
        path = page.locator(".path a")
        expect(page.locator(".move")).to_have_text(["1. e4", "1. d4"])
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        expect(path).to_have_text(["1. d4"])
        expect(page.locator(".move").first).to_be_focused()
        page.keyboard.press("ArrowLeft")
        expect(path).to_have_count(0)
        page.keyboard.press("ArrowRight")  # the way that was left, though e4 is commoner
        expect(path).to_have_text(["1. d4"])

        page.mouse.move(*middle_of(page, "g8"))
        page.mouse.down()
        page.mouse.move(*middle_of(page, "f6"))
        page.mouse.up()
        expect(path).to_have_text(["1. d4", "Nf6"])
        page.get_by_label("Type a move").fill("e5")
        page.keyboard.press("Enter")
        assert "not a legal move" in page.get_by_label("Type a move").evaluate(
            "(box) => box.validationMessage"
        )
        page.get_by_label("Type a move").fill("2. bg5")
        page.keyboard.press("Enter")
        expect(path).to_have_text(["1. d4", "Nf6", "2. Bg5"])
        page.keyboard.press("ArrowLeft")
        expect(path).to_have_count(2)

        page.click("#to-start")
        expect(path).to_have_count(0)
        page.get_by_label("From", exact=True).fill("2021-01-30T12:06")
        page.keyboard.press("Enter")
        expect(page.locator(".move")).to_have_text(["1. e4"])
        page.click("#on")  # not the way that was left, which was in other games
        expect(path).to_have_text(["1. e4"])
        with page.expect_download() as download:
            page.get_by_label("Save as CSV: The moves").click()
        assert "c7c5,c5,1," in download.value.path().read_text().replace('"', "")
        assert not page.faults
    page.click("#back")
    expect(page.locator("#status")).to_contain_text("whatwins is not answering")
