"""A player's first screen and boards in a real browser, held to python-chess and to the tables."""

import chess
import pytest

import whatwins
from tests.browsers import DESKTOP, PHONE, opened, unfold
from tests.engines import scripted_engine
from tests.made_games import pgn_game, write_pgn
from whatwins.render.boards import frames_of

pytestmark = [
    pytest.mark.slow,
]
HOSTILE = "<img src=x onerror=window.hit=1>"
# Ann, as Black, leaves her queen to be taken; as White she wins.
LOST = "1. e4 e5 2. Nf3 Qh4 3. Nxh4 Nc6 4. Nf3 d6"
WON = "1. d4 d5 2. c4 e6"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boards")
    games = []
    for number in range(120):
        rival = HOSTILE if number > 100 else f"rival{number}"
        is_black, is_lost = number % 2, number % 3 == 0
        names = (rival, "ann") if is_black else ("ann", rival)
        moves = LOST if is_black and is_lost else WON
        games.append(pgn_game(number, *names, moves=moves, Result="1-0" if is_black == is_lost else "0-1"))
    path = write_pgn(folder / "games.pgn", games)
    page = folder / "page.html"
    return whatwins.player(path, engine=scripted_engine(folder).path, output=page), page


def test_frames_follow_a_game_that_black_starts():
    start = "4k3/8/8/8/8/8/4P3/4K3 b - - 0 41"
    board, frames = chess.Board(start), frames_of("e8d7 e2e4 d7e6", "standard", start)
    assert [frame.get("san") for frame in frames] == [None, "41... Kd7", "42. e4", "42... Ke6"]
    for frame in frames[1:]:
        board.push_uci(frame["move"])
        assert frame["fen"] == board.fen(en_passant="fen")


def test_a_phones_first_screen_has_a_board_and_tilt_with_its_size(browser, own):
    result, page = own[0], opened(browser, own[1], PHONE)
    pinned = [answer for answer in result.answers if answer.pinned]
    assert page.locator(".lead h3").all_inner_texts() == [answer.question for answer in pinned]
    assert (pinned[0].question, pinned[-1].question) == ("What do I keep getting wrong?", "Do I tilt?")
    size = page.locator(".lead summary").last
    assert size.inner_text().startswith(f"{result.tables['verdict']['points'].iloc[0]:+z.1f}")
    assert size.bounding_box()["y"] + size.bounding_box()["height"] < PHONE["viewport"]["height"]
    assert page.locator(".lead .board svg").first.is_visible()
    size.tap()
    assert page.locator(".lead .detail").last.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_mistake_is_drawn_from_the_players_side_with_both_moves_and_links(browser, own):
    row, page = own[0].tables["repeated_mistakes"].iloc[0], opened(browser, own[1], DESKTOP)
    shown = page.locator("[id$='-1-boards'] .played").first
    assert shown.locator("figcaption").inner_text() == "2... Qh4? 20 games"
    assert shown.locator(".board").get_attribute("data-fen") == row["fen"]
    assert shown.locator("rect[x='0'][y='0']").get_attribute("data-square") == "h1"
    arrows = [shown.locator(f".arrow.{kind}").get_attribute("data-move") for kind in ("bad", "good")]
    assert arrows == ["d8h4", row["better"]]
    tip, target = (shown.locator(one).bounding_box() for one in (".bad polygon", "[data-square='h4']"))
    assert abs(tip["x"] - target["x"]) < target["width"] > abs(tip["y"] - target["y"])
    assert shown.locator("a").evaluate_all("all => all.map((one) => one.href)") == row["links"].split()


def test_a_game_opens_at_its_turning_point_and_steps_through(browser, own):
    row, page = own[0].tables["turning_points"].iloc[0], opened(browser, own[1], DESKTOP)
    game = page.locator("[id$='-2-boards'] .played").first
    board = chess.Board(row["fen"])
    assert game.locator(".board").get_attribute("data-fen") == row["fen"]
    game.get_by_label("One move on").click()
    page.keyboard.press("ArrowRight")
    for move in row["uci"].split()[row["ply"] :][:2]:
        board.push_uci(move)
    assert game.locator(".board").get_attribute("data-fen") == board.fen()
    assert (game.locator("mark").inner_text(), game.locator(".arrow").count()) == ("3. Nxh4", 0)
    game.get_by_label("To the turning point").click()
    assert game.locator(".arrow").count() == 2
    assert HOSTILE in game.inner_text() and page.evaluate("window.hit") is None


def test_every_opening_has_a_board_and_links_and_empty_answers_take_one_line(browser, own):
    result, page = own[0], opened(browser, own[1], DESKTOP)
    folded = [answer for answer in result.answers if answer.is_empty and not answer.boards]
    assert page.locator(".unanswered h3").all_text_contents() == [
        answer.question for answer in folded if not answer.pinned
    ]
    assert page.locator(".unanswered").bounding_box()["height"] < 50
    unfold(page)
    for row in result.tables["repertoire"].itertuples():
        board = chess.Board()
        for move in row.uci.split():
            board.push_uci(move)
        assert row.fen == board.fen(en_passant="fen")
        assert page.locator(
            f".played:has([data-fen='{row.fen}']):has(a[href='{row.links.split()[0]}'])"
        ).count()
    assert page.locator(".played .board:empty").count() == 0 and page.faults == []
