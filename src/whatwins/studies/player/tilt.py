"""The momentum study's verdict, as the answer to a player who asks whether they tilt."""

import pandas as pd

from whatwins.errors import DataError
from whatwins.games.selection import Player, Selection
from whatwins.result import Answer, Found, Result, Sureness, sureness_of
from whatwins.studies.momentum import verdict
from whatwins.studies.momentum.chess.loading import load_history
from whatwins.studies.momentum.chess.screening import screen
from whatwins.studies.momentum.judging import judge
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.player.settings import PlayerSettings
from whatwins.text import joined

_HEADLINES = {
    verdict.EFFECT: "Yes: you do worse straight after a loss",
    verdict.REVERSE: "No: you do better straight after a loss",
    verdict.STREAKY: "Perhaps: your results come in streaks",
    verdict.NONE: "Not that your results show",
    verdict.TOO_FEW: "Too few games to tell",
    verdict.WITHHELD: "These games cannot say",
}
_MIXED = "Two ways of allowing for good and bad days disagree."
_REMARKS = {
    verdict.EFFECT: "Good and bad days do not explain it.",
    verdict.STREAKY: "Results cannot show whether that is tilt, or form that comes and goes.",
}


def topic(selection: Selection, player: Player, settings: PlayerSettings, momentum: Result | None) -> Found:
    if momentum is not None and momentum.tables["verdict"]["player"].iloc[0] == player.name:
        table, warning = momentum.tables["verdict"].head(1), momentum.answers[0].warning
    else:
        table, warning = _judged(selection, player, settings)
    row = table.iloc[0]
    claim, detail = row["claim"], row["reason"]
    is_mixed = claim == verdict.TOO_FEW and not verdict.lacks_games(row.to_dict())
    warning = warning.replace(detail, "").strip() if detail else warning
    sureness: Sureness = "sure" if claim == verdict.NONE else "unsure"
    if claim != verdict.WITHHELD:
        # A loss in place of a win is the same figure with its sign turned.
        change = verdict.points_text(-row["points"], -row["points_upper"], -row["points_lower"])
        remark = _MIXED if is_mixed else _REMARKS.get(claim, detail if claim != verdict.REVERSE else "")
        detail = joined(
            f"After a loss rather than a win, your chance in the next game differs by {change}.", remark
        )
    if claim in (verdict.EFFECT, verdict.REVERSE, verdict.STREAKY):
        sureness = sureness_of(row["lower"], row["upper"])
    charts = () if claim == verdict.WITHHELD else ("tilt",)
    headline = "The evidence is mixed" if is_mixed else _HEADLINES[claim]
    answer = Answer("Do I tilt?", headline, detail, 1, sureness, warning, charts=charts, pinned=True)
    return Found({"verdict": table}, answers=[answer])


def _judged(selection: Selection, player: Player, settings: PlayerSettings) -> tuple[pd.DataFrame, str]:
    """The table `verdict` as `momentum` gives it, and what it leaves out."""
    try:
        history = load_history(selection, [player], settings.session_gap).history
        return judge(history, MomentumSettings().sampling(selection.seed)), screen(history).warning or ""
    except DataError as reason:
        withheld = verdict.withheld(str(reason))
        return verdict.verdict_table(withheld, players=1, games=0, player=player.name), ""
