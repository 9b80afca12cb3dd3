"""The momentum study's verdict, as the answer to a player who asks whether they tilt."""

from dataclasses import replace

from whatwins.games.selection import Player, Selection
from whatwins.result import Found, Result
from whatwins.stats.estimate import Estimate
from whatwins.studies.momentum import words
from whatwins.studies.momentum.study import verdict_on
from whatwins.studies.player.settings import PlayerSettings


def analyse(selection: Selection, player: Player, settings: PlayerSettings, momentum: Result | None) -> Found:
    """`momentum` is that study's result, if it has been fitted already."""
    found: Found | Result
    if momentum is not None and momentum.tables["verdict"]["player"].iloc[0] == player.name:
        found = momentum
    else:
        found = verdict_on(selection, player, settings.session_gap)
    table = found.tables["verdict"].head(1)
    row = table.iloc[0]
    answer = replace(
        found.answers[0],
        question="Do I tilt?",
        headline=words.headlines(row).tilt,
        weight=1,
        charts=(),
        tables=(),
        pinned=True,
    )
    if (after_a_win := Estimate.of_row(row)).is_known:
        change = words.in_points_text(after_a_win.times(-1))
        measured = f"After a loss rather than a win, your chance in the next game differs by {change}."
        answer = replace(answer, detail=words.answer_detail(row, measured), charts=("tilt",))
    return Found({"verdict": table}, answers=[answer])
