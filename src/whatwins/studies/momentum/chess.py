"""The momentum study's form for games of chess."""

from collections.abc import Iterator, Mapping, Sequence

from whatwins.errors import DataError
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.studies.momentum.analysis import Analysis
from whatwins.studies.momentum.behaviour.tables import behaviour
from whatwins.studies.momentum.findings import findings
from whatwins.studies.momentum.groups import Subset
from whatwins.studies.momentum.loading import focal_players, load_history
from whatwins.studies.momentum.quality import colour_warnings, history_warnings
from whatwins.studies.momentum.settings import MomentumSettings

_MANY_TOURNAMENT_GAMES = 0.25


class ChessMomentum:
    player_noun = "player"

    def __init__(self, selection: Selection, analysis: Analysis) -> None:
        self._selection, self._analysis = selection, analysis
        self.title = f"Winner and loser effects in {DISPLAY_NAMES[selection.variant]}"
        self.players = focal_players(selection, analysis.settings.min_games)
        self.funnel = list(selection.funnel)

    def add_group(self, players: Sequence[Player], subset: Subset | None, group: Mapping[str, str]) -> None:
        settings, ledger = self._analysis.settings, self._analysis.ledger
        selection = subset.of_selection(self._selection) if subset else self._selection
        loaded = load_history(selection, players, settings.session_gap, _bytes_per_player(settings))
        history = subset.of_history(loaded.history) if subset else loaded.history
        if not len(history):
            raise DataError("None of these games is a focal player's.")
        self._analysis.add(history, group)
        for warning in (*loaded.warnings, *history_warnings(history, settings)):
            ledger.warn(warning, group)
        if not group:
            ledger.attach(behaviour(history, settings.timezone, selection.seed), {})
            self.funnel.append(FunnelStep("rows of focal players", int(history.selected.sum())))

    def conclude(self) -> list[str]:
        settings, ledger = self._analysis.settings, self._analysis.ledger
        tables = ledger.tables()
        ledger.warnings += [*_tournament_warnings(self._selection), *colour_warnings(tables["effects"])]
        if not settings.has_groups:
            first = tables["comparison"].iloc[0]
            self.funnel.append(FunnelStep(f"fitted by the {first['model']} model", int(first["games"])))
        return findings(tables, settings)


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
