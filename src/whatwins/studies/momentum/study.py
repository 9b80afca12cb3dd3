"""Does the last result carry into the next game? Load, measure, decide, tabulate, word.

`chess/measure.py` and `contests/measure.py` load the games and measure them. What they find is `Evidence`,
from which `verdict.py` decides. Contests come from a table of results, as in tennis or among baboons.
"""

from whatwins.games.selection import Player, Selection
from whatwins.result import Found, Result
from whatwins.stats.diagnostics import LazyPosteriors
from whatwins.studies.momentum import words
from whatwins.studies.momentum.chess.measure import Chess
from whatwins.studies.momentum.contests.measure import Contests
from whatwins.studies.momentum.settings import LUCK, MomentumSettings
from whatwins.studies.momentum.tables import verdict_table
from whatwins.studies.momentum.verdict import decide


def study(selection: Selection, settings: MomentumSettings | None = None) -> Result:
    settings = settings or MomentumSettings()
    selection = selection.with_min_games(settings.min_games)

    games = Contests.load(selection, settings) if selection.is_contests else Chess.load(selection, settings)
    measured = games.measure()
    verdicts = {evidence: decide(evidence) for evidence in measured.evidence}
    tables = {"verdict": verdict_table(verdicts, settings.effect_size, games.nouns), **measured.tables}
    fitted_rows = tables.pop("fitted_rows", None)
    said = games.describe(verdicts, tables)

    flags = settings.as_flags()
    if isinstance(games, Contests) and games.loaded.rated.league.given_ratings is not None:
        flags["ratings"] = "given"
    if "lags" in tables and LUCK not in settings.models:  # it has joined the default models
        flags["model"].append(LUCK)
    return Result(
        "momentum",
        games.title,
        games.games_fitted(tables),
        {**selection.settings, **flags},
        measured.funnel,
        findings=[*said.findings, *measured.findings],
        warnings=list(dict.fromkeys([*games.warnings, *said.warnings, *measured.warnings])),
        tables={games.main_table: tables[games.main_table], **tables},
        posteriors=LazyPosteriors(measured.posteriors),
        answers=[*said.answers, *measured.answers],
        fitted_rows=fitted_rows,
    )


def verdict_on(
    selection: Selection, player: Player, session_gap: float | str | None, effect_size: float | None = None
) -> Found:
    """The table `verdict` and its answer for one player of chess, without the rest of the study."""
    evidence = Chess(selection, MomentumSettings(session_gap=session_gap), [player]).evidence_alone()
    table = verdict_table({evidence: decide(evidence)}, effect_size)
    return Found({"verdict": table}, answers=[words.answer(table.iloc[0])])
