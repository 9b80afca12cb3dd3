"""Pages in a real browser: on a desktop with a mouse, and on a phone with touch."""

import re

import chess
import pytest

import whatwins
from tests.browsers import DESKTOP, PHONE, drawn, opened, unfold
from tests.regression_oracles import made_store
from tests.shared_data import SHARED, needs_shared

pytestmark = [
    pytest.mark.slow,
]

HOSTILE = "</script><img src=x onerror=window.hit=1>{{7*7}}"
GOES_ON = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"

# The cells of numbers that an edge of their table's frame cuts, and that no curtain hides.
CUT_NUMBERS = """frame => {
  const box = (selector) => frame.querySelector(selector).getBoundingClientRect();
  const edges = [box(".curtain.left").right, box(".curtain.right").left];
  return [...frame.querySelectorAll("td.number:not(:first-child)")].filter((cell) => {
    const text = document.createRange();
    text.selectNodeContents(cell);
    const { left, right } = text.getBoundingClientRect();
    return edges[0] < edges[1] && edges.some((x) => left + 1 < x && x < right - 1);
  }).length;
}"""

# The paper's luminance, and the least contrast with it of any text and of any chart's dots and bars.
CONTRASTS = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .reduce((sum, part, at) => sum + [0.2126, 0.7152, 0.0722][at] * (part / 255) ** 2.2, 0);
  const paper = luminance(getComputedStyle(document.body).backgroundColor);
  const least = (parts, property) => Math.min(...[...document.querySelectorAll(parts)].map((part) => {
    const colour = getComputedStyle(part)[property];
    const isClear = ["none", "rgba(0, 0, 0, 0)"].includes(colour);
    const ratio = isClear ? 21 : (luminance(colour) + 0.05) / (paper + 0.05);
    return Math.max(ratio, 1 / ratio);
  }));
  const words = least("main :is(h1, h2, h3, p, a, td, th, dd, summary)", "color");
  const labels = least(".chart :is(.role-axis, .role-legend) text", "fill");
  return [paper, Math.min(words, labels), least(".role-mark:is(.mark-symbol, .mark-rect) path", "fill")];
}"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """On a club player's real games, or else on simulated ones."""
    folder = tmp_path_factory.mktemp("page")
    games, player = SHARED / "data" / "histories" / "wittchen.pgn.zst", None
    if not games.is_file():
        games, player = folder / "games.pgn", "player1"
        whatwins.simulate(games, games=3000, players=2, shape="histories", variant="atomic")
    return whatwins.report(games, player=player, output=folder / "report.html"), folder / "report.html"


@pytest.fixture(scope="module")
def desktop(browser, report):
    return opened(browser, report[1], DESKTOP)


@pytest.fixture(scope="module")
def phone(browser, report):
    return unfold(opened(browser, report[1], PHONE), ".lead .rest")


def test_the_first_screen_has_the_players_answers_and_a_picture(desktop, report):
    desktop.evaluate("scrollTo(0, 0)")
    pinned = [answer for answer in report[0].sections[0].answers if answer.pinned]
    assert desktop.locator(".lead h3").all_inner_texts() == [answer.question for answer in pinned]
    assert "Do I tilt?" in desktop.locator(".lead h3").all_inner_texts()
    for part in [*desktop.locator(".lead .headline").all(), desktop.locator(".lead .role-mark").first]:
        box = part.bounding_box()
        assert box["y"] + box["height"] < 800
    assert not re.search("mu_beta|nominal|the paper|clustered", desktop.locator("#findings").inner_text())
    assert f"whatwins {whatwins.__version__} with whatwins report" in desktop.locator("footer").inner_text()


def test_every_link_of_the_navigation_leads_somewhere(desktop):
    for link in desktop.locator("a[href^='#']").evaluate_all("links => links.map((link) => link.hash)"):
        assert desktop.locator(f"[id='{link[1:]}']").count() == 1
    desktop.locator(".contents a", has_text="Piece values").click()
    assert 0 < desktop.locator("section[id$='-pieces']").first.bounding_box()["y"] < 100


def test_the_navigation_marks_the_place_that_was_asked_for_or_is_being_read(desktop):
    marked = desktop.locator(".contents [aria-current]")
    for link in desktop.locator(".contents a").all():
        link.click()
        assert drawn(desktop) and marked.inner_text() == link.inner_text()
    desktop.evaluate("scrollTo(0, 0)")
    for part, name in [("section[id$='-openings']", "Openings"), ("section[id$='-mates']", "Quick wins")]:
        # With only its last lines left in view.
        desktop.locator(part).first.evaluate(
            "(part) => scrollBy(0, part.getBoundingClientRect().bottom - 200)"
        )
        assert drawn(desktop) and marked.inner_text() == name


def test_no_card_is_stretched_or_covers_another(desktop):
    boxes = [card.bounding_box() for card in desktop.locator(".lead").all()]
    for card, box in zip(desktop.locator(".lead").all(), boxes, strict=True):
        assert box["height"] - sum(part.bounding_box()["height"] for part in card.locator("> *").all()) < 40
        above = [other for other in boxes if other["x"] == box["x"] and other["y"] < box["y"]]
        assert not above or 10 < box["y"] - max(other["y"] + other["height"] for other in above) < 20


def test_every_chart_is_drawn_with_no_error_and_no_request(desktop, report):
    unfold(desktop, "details:not(.table, .tables)")
    assert desktop.faults == []
    assert set(desktop.requests_made) == {report[1].as_uri()}
    assert desktop.locator(".chart").count() > 20
    assert desktop.locator(".chart:not(:has(.role-mark > *))").count() == 0
    assert desktop.locator(".chart:not(:has(.role-axis-title))").count() == 0


def test_every_chart_has_its_title_for_a_name(desktop):
    charts = desktop.locator(".chart")
    names = charts.evaluate_all("all => all.map((chart) => chart.ariaLabel)")
    assert names == desktop.locator(".charted figcaption").all_text_contents()


def test_dark_mode_is_readable_and_print_stays_light(desktop):
    unfold(desktop, "details:not(.table, .tables)")
    for media, is_dark in (("screen", True), ("print", False)):
        desktop.emulate_media(media=media, color_scheme="dark")
        paper, text, marks = desktop.evaluate(CONTRASTS)
        assert (paper < 0.1) == is_dark
        assert text > 4.5
        assert marks > 3 or not is_dark
    desktop.emulate_media(media="screen", color_scheme="light")


def test_the_keyboard_reads_a_chart_and_walks_the_tree(desktop):
    tooltip, chart = desktop.locator("#vg-tooltip-element"), drawn(desktop).locator(".lead .chart").first
    chart.focus()
    said = []
    for key in ("Home", "ArrowDown", "End", "Home"):
        desktop.keyboard.press(key)
        assert tooltip.is_visible()
        said.append(desktop.locator("#spoken").text_content())
    assert said[0] == said[3] != said[2]
    desktop.keyboard.press("Tab")
    assert not tooltip.is_visible()

    tree = desktop.locator(".tree").first
    tree.locator("tbody button").first.focus()
    for plies in (1, 2):
        desktop.keyboard.press("Enter")
        assert tree.locator("nav button").count() == plies + 1
        assert tree.locator("button:focus").count() == 1


def test_a_figure_leaves_its_label_room_on_a_phone(phone):
    widths = phone.locator(".figures dt:visible").evaluate_all(
        "all => all.map((label) => label.parentElement.clientWidth - label.nextElementSibling.clientWidth)"
    )
    assert min(widths) > 150


def test_charts_follow_the_window(phone):
    chart = phone.locator(".lead .chart svg").first
    assert phone.evaluate("document.documentElement.scrollWidth") == 375
    upright = float(chart.get_attribute("width"))
    phone.set_viewport_size({"width": 667, "height": 375})
    assert float(drawn(phone) and chart.get_attribute("width")) == pytest.approx(upright + 292, abs=5)
    phone.set_viewport_size(PHONE["viewport"])
    assert drawn(phone).faults == []


def test_a_tap_near_a_mark_opens_a_short_tooltip_and_one_elsewhere_closes_it(phone):
    mark = phone.locator(".lead .chart .mark-symbol.role-mark path").last
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    phone.touchscreen.tap(box["x"] - 6, box["y"] + 10)
    tooltip = phone.locator("#vg-tooltip-element")
    assert tooltip.is_visible()
    assert 2 <= tooltip.locator("tr").count() <= 6
    assert "_" not in "".join(tooltip.locator("td:first-child").all_inner_texts())
    box = tooltip.bounding_box()
    assert 0 <= box["x"] <= 375 - box["width"]
    phone.locator(".lead h3").first.tap()
    assert not tooltip.is_visible()


def test_the_board_stays_in_view_as_the_tree_is_walked(phone):
    tree = phone.locator(".tree").first
    board, expected = tree.locator(".board"), chess.Board()
    for choice in (tree.locator("tbody button", has_text=GOES_ON).last, tree.locator("tbody button").last):
        expected.push_san(choice.inner_text().split()[0].split(".")[-1])
        choice.tap()
        assert board.get_attribute("data-fen").startswith(expected.board_fen())
        box = board.bounding_box()
        assert 0 <= box["y"] <= 667 - box["height"]
    tree.locator("nav button", has_text="Start").tap()
    assert board.get_attribute("data-fen").startswith(chess.STARTING_BOARD_FEN)
    assert board.locator("text:not(.coordinate)").count() == 32


def test_the_tree_says_why_a_line_stops(browser, tmp_path):
    rows = [("f3 e5 g4 Qh4", 0.0)] * 38 + [("e4 e5 Nf3 Nc6 Bb5", 1.0), ("e4 e5 Nf3 Nc6 Bb5", 0.0)] * 30
    rows += [("d4", 1.0), ("d4", 0.5), ("d4", 0.0)] * 20
    whatwins.openings(made_store(tmp_path / "store", rows), depth=4).to_html(tmp_path / "page.html")
    tree = opened(browser, tmp_path / "page.html", DESKTOP).locator(".tree")
    assert re.search(r"38\s+0\s+Black won all\s+-\d+ or less", tree.locator("tbody").inner_text())
    endings = {"f3 e5 g4 Qh4": "game is over", "e4 e5 Nf3 Nc6": "this depth", "d4": "has 30 decided games"}
    for line, words in endings.items():
        for move in line.split():
            tree.locator("tbody button", has_text=move).click()
        assert words in tree.locator(".end:visible").inner_text()
        tree.locator("nav button", has_text="Start").click()


def test_a_quick_win_names_its_winner_and_steps_through(phone, report):
    mates = next(section for section in report[0].sections if section.study == "mates").tables["mates"]
    win = phone.locator("section[id$='-mates'] .played").first
    assert win.locator("figcaption").inner_text().startswith(f"{mates['won_by'].iloc[0]} wins")
    win.get_by_label("To the start").tap()
    expected = chess.Board()
    for move in mates["line"].iloc[0].split()[:2]:
        assert win.locator(".board").get_attribute("data-fen").startswith(expected.board_fen())
        expected.push_uci(move)
        win.get_by_label("One move on").tap()
    win.get_by_label("To the end").tap()
    assert win.locator(".board").get_attribute("data-fen") == mates["fen"].iloc[0]


def test_a_wide_table_says_that_it_scrolls_and_cuts_no_number(phone):
    unfold(phone, ".tables, .table")
    assert phone.evaluate("document.documentElement.scrollWidth") == 375
    assert phone.locator(".scroll-hint:visible").count() > 5
    for scrolled in (0, 55, 130):
        phone.locator(".scrolls").evaluate_all(
            "(all, x) => all.forEach((one) => (one.scrollLeft = x))", scrolled
        )
        cut = drawn(phone).locator(".frame:visible").evaluate_all(f"frames => frames.map({CUT_NUMBERS})")
        assert sum(cut) == 0


def test_a_table_keeps_its_first_column_and_header_in_view(phone):
    unfold(phone, ".tables, .table")
    shifts = phone.locator(".scrolls:visible").evaluate_all("""all => all.map((box) => {
      box.scrollTo(9999, 9999);
      const at = (part) => part.getBoundingClientRect();
      const first = box.querySelector("tbody tr:last-child td");
      return [box.scrollLeft, box.scrollTop, at(first).left - at(box).left,
        at(box.querySelector("th")).top - at(box).top, at(first).width];
    })""")
    left, down, column, header, width = (max(map(abs, values)) for values in zip(*shifts, strict=True))
    assert min(left, down) > 300
    assert max(column, header) < 1
    assert width < 375 / 2


@needs_shared
@pytest.mark.usefixtures("few_draws")
def test_animals_have_no_colour_variant_or_games(browser, tmp_path):
    contests = SHARED / "data" / "contests" / "elorating-example.txt"
    whatwins.report(contests, winner="winner", loser="loser", time="Date", output=tmp_path / "page.html")
    page = opened(browser, tmp_path / "page.html", PHONE)
    assert page.faults == []
    assert page.locator(".lead").count() > 1
    # Their answers are all at the top, and still no heading stands over nothing but folds.
    for section in page.locator(".study").all():
        assert section.locator(".answer:visible, .chart:visible, .sentences:visible").count()
    assert not re.findall(r"(?i)\b(colour|variant|white|games)\b", page.locator("main").inner_text())


def test_a_hostile_name_stays_text_also_in_a_notebook(browser, tmp_path):
    games = tmp_path / "games.pgn"
    whatwins.simulate(games, games=300, players=2, shape="histories", variant="atomic")
    games.write_text(games.read_text().replace('"player1"', f'"{HOSTILE}"'))
    page = browser.new_page(**DESKTOP)
    page.set_content(whatwins.summary(games)._repr_html_(), timeout=240_000)
    frame = unfold(drawn(page.frames[1]))
    assert "simulated" in frame.locator("h1").inner_text()
    frame.locator(".mark-symbol.role-mark path[aria-label*='onerror']").first.hover(force=True)
    assert frame.locator("#vg-tooltip-element").is_visible()
    assert HOSTILE in "".join(frame.locator("table").all_inner_texts())
    assert frame.locator("img").count() == 0
    assert frame.evaluate("window.hit") is None
