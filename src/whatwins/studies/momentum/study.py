"""The study: load each group of games, fit it, and put the answers side by side."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from whatwins.errors import DataError
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep, Result
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.studies.momentum.analysis import Analysis
from whatwins.studies.momentum.behaviour.tables import behaviour
from whatwins.studies.momentum.findings import findings
from whatwins.studies.momentum.groups import Subset, group_labels
from whatwins.studies.momentum.history import History
from whatwins.studies.momentum.ledger import Ledger, labelled
from whatwins.studies.momentum.loading import focal_players, load_history
from whatwins.studies.momentum.quality import colour_warnings, history_warnings
from whatwins.studies.momentum.settings import MomentumSettings

_MANY_TOURNAMENT_GAMES = 0.25


def study(selection: Selection, settings: MomentumSettings | None = None) -> Result:
    settings = settings or MomentumSettings()
    ledger = Ledger(list(selection.warnings))
    analysis = Analysis(settings, selection.seed, selection.workers, ledger)
    players = focal_players(selection, settings.min_games)
    funnel = list(selection.funnel)
    if settings.has_groups:
        _add_groups(analysis, selection, players)
    else:
        history = _add_group(analysis, selection, players, {})
        ledger.attach(behaviour(history, settings.timezone, selection.seed), {})
        funnel.append(FunnelStep("rows of focal players", int(history.selected.sum())))
    ledger.warnings += _tournament_warnings(selection)
    tables = ledger.tables()
    ledger.warnings += colour_warnings(tables["effects"])
    first = tables["comparison"].iloc[0]
    games = int(first["games"])
    if not settings.has_groups:
        funnel.append(FunnelStep(f"fitted by the {first['model']} model", games))
    return Result(
        "momentum",
        f"Winner and loser effects in {DISPLAY_NAMES[selection.variant]}",
        games,
        {**selection.settings, **settings.as_flags()},
        funnel,
        [*findings(tables, settings), *ledger.findings],
        ledger.warnings,
        tables,
        ledger.posteriors,
    )


def _add_groups(analysis: Analysis, selection: Selection, players: Sequence[Player]) -> None:
    """A group that cannot be fitted is left out with a warning, as long as another can."""
    settings, ledger, failures = analysis.settings, analysis.ledger, []
    for cohort, subset in product(settings.cohorts or [None], settings.subsets or [None]):
        group = group_labels(cohort, subset)
        if cohort and (absent := cohort.absent(players, "player")):
            ledger.warn(absent, {"cohort": cohort.label})
        try:
            members = cohort.members(selection, players) if cohort else players
            _add_group(analysis, selection, members, group, subset)
        except DataError as error:
            failures.append(labelled(str(error), group))
    if not ledger.posteriors:
        raise DataError(" ".join(failures))
    ledger.warnings += failures


def _add_group(
    analysis: Analysis,
    selection: Selection,
    players: Sequence[Player],
    group: Mapping[str, str],
    subset: Subset | None = None,
) -> History:
    settings = analysis.settings
    if not players:
        raise DataError("No focal player is in this cohort.")
    if subset:
        selection = subset.of_selection(selection)
    loaded = load_history(selection, players, settings.session_gap, _bytes_per_player(settings))
    history = subset.of_history(loaded.history) if subset else loaded.history
    if not len(history):
        raise DataError("None of these games is a focal player's.")
    analysis.add(history, group)
    for warning in (*loaded.warnings, *history_warnings(history, settings)):
        analysis.ledger.warn(warning, group)
    return history


def _tournament_warnings(selection: Selection) -> Iterator[str]:
    share = selection.query("SELECT avg((tournament IS TRUE)::INTEGER) AS share FROM selected")["share"][0]
    if share > _MANY_TOURNAMENT_GAMES:
        yield (
            f"{share:.0%} of the games are in tournaments, where the last result can change the next pairing "
            "and the choice to go berserk. That can pass for momentum; --no-tournaments leaves them out."
        )


def _bytes_per_player(settings: MomentumSettings) -> int:
    """Four bytes a draw: for alpha and beta in every fit that is kept, and for the widest passing fit."""
    kept = len(settings.models) * len(settings.lengths) * max(1, len(settings.subsets))
    passing = 10 if settings.winner_loser or settings.on_time or settings.player_slopes else 0
    return 4 * settings.draws * (2 * kept * max(1, len(settings.cohorts)) + passing)
