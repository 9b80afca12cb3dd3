from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from whatwins.render.charting import bars, intervals, leave_out, lines, points
from whatwins.render.marks import BLUE, GREY, PALETTE
from whatwins.render.view import Chart, Column, TableView, counted_games, estimate
from whatwins.render.views import player_comparison, player_phases, player_streaks
from whatwins.render.views.player_boards import galleries as galleries
from whatwins.render.views.shared import DATE, RATING, SHARE, STRETCHED_NOTE
from whatwins.result import Result
from whatwins.studies.momentum.verdict import Claim
from whatwins.studies.shared.time_controls import pool_name
from whatwins.text import counted

_MOST_OPENINGS_SHOWN = 10
_MOST_POOLS_SHOWN = 4
_SHRUNK = (
    f"Estimates from few games are pulled towards zero, so their intervals can be lopsided. {STRETCHED_NOTE}"
)
_TOTAL = (
    "Rating moved is the plain total over those games. It includes luck and colour, so its sign can differ "
    "from that of the Elo."
)
_NOTE = f"Elo is how much stronger you play there than in your other games. {_TOTAL} {_SHRUNK}"
_NOTE_WITH_BERSERK = f"{_NOTE} The figure for berserk is left as it is."

_GAMES = Column("games", format=",d")
_COLOUR = Column("colour", "You had", shown_as={"white": "White", "black": "Black"})
_CHOSEN_BY = Column("chosen_by")
_LATEST = Column("links", "Latest games", links=True)
_POOL, _WHEN = Column("name", "Pool"), Column("name", "When")
_SCORE = Column("score", "Score", ".1%")
_EXPECTED = Column("expected", "Expected", ".1%")
_CHANGE = Column("rating_change", "Rating moved, in all", "+z,.0f")
_ELO = estimate("elo", "Elo", "+z.0f")
_DIFFERENCE = estimate("difference", format="+z.2f")
_CLEAR = Column("clear", "Stands out", shown_as={"no": ""})
_RECORD = (_GAMES, _SCORE, _EXPECTED, _CHANGE)
_AGAINST_THE_REST = estimate("elo", "Against your other games", "+z.0f", unit="Elo")
_EXTREMES = (Column("label", "What"), _ELO, *_RECORD)
_EXTREMES_NOTE = f"{_NOTE_WITH_BERSERK} An opening is compared with your other games of that colour."
_CHOICES = (Column("line"), _COLOUR, _GAMES, Column("share", "Played there", ".0%"), _SCORE, _ELO, _CLEAR)
_CHOICES_NOTE = f"The last move of each line, against the other moves played in that position. {_SHRUNK}"

TABLES = {
    **player_phases.TABLES,
    "leaks": TableView("What costs you most", _EXTREMES, _EXTREMES_NOTE),
    "strengths": TableView("What earns you most", _EXTREMES, _EXTREMES_NOTE),
    "repeated_mistakes": TableView(
        "The mistakes that you repeat",
        (
            Column("line", "After"),
            Column("san", "Played"),
            Column("better_san", "Better"),
            _GAMES,
            Column("loss", format=".0%"),
            Column("kind", shown_as={"mistake": ""}),
        ),
        "Loss is the fall in your chance of winning, in each of those games.",
    ),
    "turning_points": TableView(
        "The moves on which recent games turned",
        (
            Column("san", "You played"),
            Column("better_san", "Better"),
            Column("chance_before", "Chance before", ".0%"),
            Column("chance_after", "After", ".0%"),
            Column("link", "Game", links=True),
            Column("kind"),
            Column("phase"),
            Column("seconds_left", format=".0f"),
        ),
    ),
    "turning_patterns": TableView(
        "What the turning points share",
        (
            Column("what", "The move came"),
            Column("turning_points", format="d"),
            Column("out_of", format="d"),
            Column("share", format=".0%"),
            Column("same_games", "Your moves in those games", ".0%"),
            Column("all_games", "In all recent games", ".0%"),
            _CLEAR,
        ),
        "Short of time is under a tenth of the clock. At once is under a second in bullet, and under five "
        "in slow games. Both are compared with moves of the same phase.",
    ),
    "recent_losses": TableView(
        "How your recent losses came",
        (Column("how"), _GAMES, Column("share", format=".0%")),
        "In a fine position you are at most about a pawn worse.",
    ),
    "overview": TableView("Overview", on_page=False),
    "ratings": TableView("Ratings over time", on_page=False),
    "pools": TableView(
        "Your ratings",
        (
            _POOL,
            _GAMES,
            _SCORE,
            Column("rating", "Last rating", "d"),
            Column("peak", format="d"),
            Column("first_game", format=DATE.format),
            Column("last_game", format=DATE.format),
        ),
    ),
    "repertoire": TableView(
        "All your openings",
        (
            Column("name", "Opening"),
            _COLOUR,
            _ELO,
            *_RECORD,
            Column("line", "Usually reached by"),
            _LATEST,
            _CHOSEN_BY,
        ),
        f"{_NOTE} An opening is compared with your other games of that colour.",
    ),
    "variations": TableView(
        "Variations that stand out", (Column("name", "Variation"), _COLOUR, _ELO, *_RECORD, _LATEST), _NOTE
    ),
    "lines": TableView(
        "Where lines start to cost, with your latest losses in each",
        (
            Column("line"),
            Column("links", "Losses", links=True),
            _COLOUR,
            _CHOSEN_BY,
            _ELO,
            Column("against"),
            _GAMES,
            Column("opening"),
        ),
    ),
    "my_choices": TableView("Your own choices", _CHOICES, _CHOICES_NOTE),
    "opponents_choices": TableView(
        "Your opponents' choices, and how you do against them", _CHOICES, _CHOICES_NOTE
    ),
    "endings": TableView(
        "Games that end on time", (Column("result"), _GAMES, Column("on_time", format=",d"), SHARE)
    ),
    "clock": TableView(
        "Berserk and time controls", (Column("name", "What"), _ELO, *_RECORD, _CLEAR), _NOTE_WITH_BERSERK
    ),
    "time_use": TableView(
        "Seconds a move",
        (
            Column("clock"),
            Column("moves"),
            _GAMES,
            Column("seconds", "You", ".2f"),
            Column("opponent_seconds", "Opponents", ".2f"),
            _DIFFERENCE,
        ),
        f"Games in which either side went berserk are left out. {STRETCHED_NOTE}",
    ),
    "time_trouble": TableView(
        "The first to fall under a tenth of the clock",
        (Column("who"), _GAMES, Column("share", "Share of games", ".1%"), _SCORE, _EXPECTED),
        "Each row is from the side of the player who is short of time. Shares are of the games with clock "
        "times in which neither side went berserk.",
    ),
    "leads": TableView(
        "Leads",
        (
            Column("measure", "Lead by"),
            _GAMES,
            Column("ahead", "You led", ",d"),
            Column("thrown_share", "Not won", ".1%"),
            Column("behind", "They led", ",d"),
            Column("saved_share", "Not lost", ".1%"),
        ),
    ),
    "after_loss": TableView(
        "After a loss and after a win",
        (
            Column("label", "Measure"),
            Column("unit"),
            Column("after_loss", "After a loss", ".2f"),
            Column("after_win", "After a win", ".2f"),
            replace(_DIFFERENCE, heading="Due to the loss"),
            replace(_CLEAR, name="shows"),
            _GAMES,
        ),
        "What is due to the loss is the difference that is left once bad days, the place in the session and "
        "the opponent are allowed for. The intervals are wide enough to hold all together. A rematch takes "
        "two, so its figure is about your opponents as well.",
    ),
    "timing": TableView("Sessions, hours and tournaments", (_WHEN, _ELO, *_RECORD, _CLEAR), _NOTE),
    "hours": TableView("Hour by hour", (Column("hour", format="02d"), _ELO, *_RECORD, _CLEAR), _NOTE),
    "progress": TableView(
        "Later games against earlier ones",
        (
            _POOL,
            _ELO,
            Column("since", "Earlier from", DATE.format),
            Column("divide", "Later from", DATE.format),
            Column("earlier_rating", "Mean rating then", ".0f"),
            Column("later_rating", "Mean rating later", ".0f"),
            _GAMES,
        ),
        "Elo is the change in how well you play. Your rating lags behind that, most of all on a new account, "
        f"and also moves when you meet stronger or weaker opponents. {STRETCHED_NOTE}",
    ),
    "verdict": TableView("The verdict on tilt", on_page=False),
    **player_streaks.TABLES,
    **player_comparison.TABLES,
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables

    def resting_on(games: int, chart: Chart) -> Chart:
        return replace(chart, games=counted_games(result, int(games)))

    yield from player_phases.charts(result)
    yield from player_comparison.charts(result)
    yield from player_streaks.charts(result)
    if "ratings" in tables:
        shown = tables["pools"].head(_MOST_POOLS_SHOWN)
        yield resting_on(shown["games"].sum(), _ratings(tables["ratings"], tables["pools"]))
    if "verdict" in tables and tables["verdict"]["claim"].iloc[0] != Claim.WITHHELD:
        yield resting_on(tables["verdict"]["games"].iloc[0], _tilt(tables["verdict"].iloc[0]))
    every = pd.concat(
        [tables[name] for name in ("repertoire", "variations") if name in tables], ignore_index=True
    )
    for colour in ("white", "black"):
        openings = every[every["colour"] == colour]
        if openings["elo"].notna().any():
            families = tables["repertoire"][tables["repertoire"]["colour"] == colour]
            yield resting_on(families["games"].sum(), _openings(openings, colour))
    if "time_use" in tables:
        # Its first row is the opening at the commonest time control, which all of the chart's games reach.
        yield resting_on(tables["time_use"]["games"].iloc[0], _time_use(tables["time_use"]))
    if "timing" in tables:
        for kind, title in (("session", "Through a session"), ("hour", "Through the day")):
            rows = tables["timing"][tables["timing"]["kind"] == kind]
            if rows["elo"].notna().any():
                spec = intervals(rows, _WHEN, _AGAINST_THE_REST, signed=True, tips=[_GAMES, _SCORE])
                yield resting_on(rows["games"].sum(), Chart(f"{kind}s", title, spec, _SHRUNK))
        if (hours := tables["hours"])["elo"].notna().any():
            hour = Column("hour", f"Hour ({result.settings['timezone']})", order=range(24))
            spec = points(hours, hour, _AGAINST_THE_REST, tips=[_GAMES, _SCORE])
            yield resting_on(hours["games"].sum(), Chart("hour-by-hour", "Hour by hour", spec, _SHRUNK))


def _ratings(ratings: pd.DataFrame, pools: pd.DataFrame) -> Chart:
    """The main pool takes the first colour."""
    ratings = pools[["pool"]].merge(ratings).assign(name=lambda table: table["pool"].map(pool_name))
    pool = replace(_POOL, colours=dict(zip(pools["name"], PALETTE, strict=False)))
    minor = ~ratings["pool"].isin(pools["pool"].head(_MOST_POOLS_SHOWN))
    ratings, left_out = leave_out(ratings, minor, pool, "fewer games")
    spec = lines(ratings, DATE, RATING, colour=pool if len(pools) > 1 else None)
    return Chart("ratings", "Your rating over time", spec, left_out)


def _tilt(verdict: pd.Series) -> Chart:
    row = pd.DataFrame([{"after": "After a win", **verdict[["points", "points_lower", "points_upper"]]}])
    change = estimate("points", "Change in your chance", "+z.1f", "points_", unit="percentage points")
    spec = intervals(row, Column("after", "When"), change)
    note = "Right of zero you do worse after a loss, which is tilt. Left of zero you bounce back."
    return Chart("tilt", "Your chance after a win, against that after a loss", spec, note)


def _openings(openings: pd.DataFrame, colour: str) -> Chart:
    whose = openings["chosen_by"].map({"you": " (your choice)", "opponent": " (theirs)"}).fillna("")
    openings = openings.assign(shown=openings["name"] + whose)
    is_common = openings["games"].rank(method="first", ascending=False) <= _MOST_OPENINGS_SHOWN
    charted = (is_common | openings["clear"]) & openings["elo"].notna()
    rest = openings[~charted]
    note = _SHRUNK
    if len(rest):
        rarer = f"{counted(len(rest), 'rarer opening')}, with {counted(rest['games'].sum(), 'game')}"
        note += f" The table also has {rarer}."
    value = replace(_AGAINST_THE_REST, heading=f"Against your other games as {colour.capitalize()}")
    tips = [_GAMES, _SCORE, _CHANGE]
    spec = intervals(openings[charted], Column("shown", "Opening"), value, signed=True, tips=tips)
    title = f"Your openings as {colour.capitalize()}, most played first"
    return Chart(f"openings-as-{colour}", title, spec, note)


def _time_use(time_use: pd.DataFrame) -> Chart:
    clock = time_use["clock"].iloc[0]
    named = time_use.rename(columns={"seconds": "You", "opponent_seconds": "Opponents"})
    main = named[named["clock"] == clock].assign(moves=lambda rows: "Moves " + rows["moves"])
    sides = main.melt(["moves", "games"], ["You", "Opponents"], "who", "seconds")
    seconds = Column("seconds", "Time a move", ".2f", unit="seconds")
    who = Column("who", colours={"You": BLUE, "Opponents": GREY})
    spec = bars(sides, Column("moves"), seconds, colour=who, tips=[_GAMES])
    return Chart("time-use", f"Seconds a move at {clock}", spec)
