"""The page's scripts on made-up content: as the app changes it, and as tables sort."""

import pytest

from tests.browsers import DESKTOP, drawn
from whatwins.render.page import ASSETS, SCRIPTS, templates

pytestmark = [
    pytest.mark.slow,
]

# Stands in for Vega, and counts the charts that it holds.
COUNTING_VEGA = """window.views = { made: 0, live: 0 };
window.vegaEmbed = async () => (views.made++, views.live++, { view: { finalize: () => views.live-- } });"""
CONTENT = """<nav class=contents><div><a href="#one">One</a></div></nav>
<section id=one><div class=chart aria-label=A></div><script type=application/json>{}</script>
<div class=scrolls><table class=sorts><thead><tr><th>Name<tbody><tr><td>b<tr><td>a</table></div>
<figure class=played><div class=board></div><p class=line></p>
<div class=steps><button data-step=on></button></div><script type=application/json>{"at": 0, "frames": [
{"fen": "k7"}, {"fen": "1k6", "san": "Kb8"}, {"fen": "2k5", "san": "Kc8"}]}</script></figure></section>"""


@pytest.fixture(scope="module")
def page(browser):
    """With no result, as the app's first page is."""
    empty = '{% extends "page.html" %}{% block head %}{% endblock %}'
    empty += "{% block body %}<main>Start</main>{% endblock %}"
    scripts = [COUNTING_VEGA, *((ASSETS / name).read_text(encoding="utf-8") for name in SCRIPTS)]
    page = browser.new_page(**DESKTOP)
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.set_content(templates.from_string(empty).render(scripts=scripts))
    return drawn(page)


def change(page, content=None):
    if content is not None:
        page.locator("main").evaluate("(main, content) => (main.innerHTML = `Start${content}`)", content)
    page.evaluate("document.dispatchEvent(new Event('contentchanged'))")
    return drawn(page)


def test_new_content_is_set_up_once_and_what_is_gone_is_let_go(page):
    change(page, "").evaluate("views.made = 0; dispatchEvent(new Event('scroll'))")
    change(change(page, CONTENT), CONTENT)
    change(page)
    assert page.evaluate("views") == {"made": 2, "live": 1}
    for part in (".frame", ".scroll-hint", "th button", "[aria-current]", ".board svg"):
        assert page.locator(part).count() == 1
    page.locator("[data-step]").click()
    assert page.locator(".board").get_attribute("data-fen") == "1k6"
    assert change(page, "").evaluate("views.live") == 0
    assert page.faults == []


@pytest.mark.parametrize(
    "rising",
    [
        ["-1,200", "-9.5", "1e-05", "+2", "10", "1,000"],
        ["9.5%", "10.0%", "100.0%"],
        ["-300 or less", "-20 to +5", "-3 to +1", "-3 to +10", "+4 or more"],
        ["30 Dec 2020", "02 Feb 2021", "01 Apr 2021"],
        ["2020-12-30", "2021-02-02", "2021-11-01"],
        ["60+0", "180+0", "180+2", "ann", "Bob", "player9", "player10"],
    ],
)
def test_a_table_sorts_by_what_its_cells_mean_with_empty_ones_last(page, rising):
    given = [*rising[1::2], "", *rising[::2]]
    rows = "".join(f"<tr><td>{text}" for text in given)
    change(page, f"<table class=sorts><thead><tr><th>Value<tbody>{rows}</table>")
    page.locator("th button").focus()
    for order, expected in [("ascending", [*rising, ""]), ("descending", [*rising[::-1], ""]), (None, given)]:
        page.keyboard.press("Enter")
        assert page.locator("td").all_text_contents() == expected
        assert page.locator("th").get_attribute("aria-sort") == order


def test_new_rows_take_the_order_that_their_table_has(page):
    change(page, CONTENT).locator("th").click()
    page.locator("tbody").evaluate("(body) => (body.innerHTML = '<tr><td>z<tr><td>y')")
    assert change(page).locator("td").all_text_contents() == ["y", "z"]
