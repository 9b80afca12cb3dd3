"""The momentum study's form for games of chess."""

from collections.abc import Mapping, Sequence

import pandas as pd

from whatwins.errors import DataError
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.studies.momentum.analysis import Analysis
from whatwins.studies.momentum.answers import verdict_answer
from whatwins.studies.momentum.asked_covariates import read_covariates, try_covariates
from whatwins.studies.momentum.behaviour.tables import behaviour
from whatwins.studies.momentum.differences import differences_table
from whatwins.studies.momentum.findings import findings
from whatwins.studies.momentum.groups import Subset
from whatwins.studies.momentum.history import History
from whatwins.studies.momentum.loading import focal_players, load_history
from whatwins.studies.momentum.luck.study import add_luck
from whatwins.studies.momentum.quality import colour_warnings, history_warnings
from whatwins.studies.momentum.screening import screen
from whatwins.studies.momentum.settings import MomentumSettings


class ChessMomentum:
    player_noun = "player"

    def __init__(self, selection: Selection, analysis: Analysis) -> None:
        self._selection, self._analysis = selection, analysis
        self.title = f"Winner and loser effects in {DISPLAY_NAMES[selection.variant]}"
        self.players = focal_players(selection, analysis.settings.min_games)
        self.funnel = list(selection.funnel)
        self._fitted_players: set[Player] = set()
        self._caveat = ""
        analysis.ledger.warnings += try_covariates(selection, read_covariates(analysis.settings.covariates))

    def add_group(self, players: Sequence[Player], subset: Subset | None, group: Mapping[str, str]) -> None:
        settings, ledger = self._analysis.settings, self._analysis.ledger
        history = self._load(players, subset, group)
        screening = self._analysis.add(history, group)
        self._fitted_players.update(players)
        for warning in history_warnings(history, settings.regressions, settings.lengths):
            ledger.warn(warning, group)
        if not group:
            found = behaviour(history, settings.timezone, self._selection.seed, screening)
            ledger.attach(found, {})
            ledger.answers += found.answers
            self._caveat = screening.warning or ""
            self.funnel.append(FunnelStep("rows of focal players", int(history.selected.sum())))

    def conclude(self) -> list[str]:
        settings, ledger = self._analysis.settings, self._analysis.ledger
        if settings.has_groups:
            self._compare_groups()
        ledger.fitted_rows[:] = map(self._with_game_ids, ledger.fitted_rows)
        add_luck(self._selection, self.players, settings, ledger)
        tables = ledger.tables()
        ledger.warnings += colour_warnings(tables["effects"])
        ledger.answers.insert(0, verdict_answer(tables["verdict"].iloc[0].to_dict(), self._caveat))
        if not settings.has_groups:
            first = tables["comparison"].iloc[0]
            self.funnel.append(FunnelStep(f"fitted by the {first['model']} model", int(first["games"])))
        return findings(tables)

    def _load(self, players: Sequence[Player], subset: Subset | None, group: Mapping[str, str]) -> History:
        settings = self._analysis.settings
        selection = subset.of_selection(self._selection) if subset else self._selection
        loaded = load_history(
            selection, players, settings.session_gap, _bytes_per_player(settings), settings.covariates
        )
        history = subset.of_history(loaded.history) if subset else loaded.history
        if not len(history):
            raise DataError("None of these games is a focal player's.")
        for warning in loaded.warnings:
            self._analysis.ledger.warn(warning, group)
        return history

    def _with_game_ids(self, rows: pd.DataFrame) -> pd.DataFrame:
        """In place of the store's keys."""
        sql = "SELECT key, game_id FROM selected WHERE key IN (SELECT unnest(?))"
        ids = self._selection.query(sql, [rows["game_id"].unique().tolist()]).drop_duplicates("key")
        return rows.assign(game_id=rows["game_id"].map(ids.set_index("key")["game_id"]))

    def _compare_groups(self) -> None:
        """Their differences, and the overall verdict: on all selected games of the groups' players."""
        analysis = self._analysis
        players = [player for player in self.players if player in self._fitted_players]
        analysis.judge(screen(self._load(players, None, {})), {}, {})
        models = [fitted.model.name for fitted in analysis.compared.values()]
        model = max(models, key=models.count, default=None)
        alike = {group: fitted for group, fitted in analysis.compared.items() if fitted.model.name == model}
        if len(table := differences_table(alike)):
            analysis.ledger.keep({"differences": table}, {"model": model})


def _bytes_per_player(settings: MomentumSettings) -> int:
    """Four bytes a draw: for alpha and beta in every fit that is kept, and for the widest passing fit."""
    kept = len(settings.regressions) * len(settings.lengths) * max(1, len(settings.subsets))
    passing = 10 if settings.winner_loser or settings.on_time or settings.player_slopes else 0
    return 4 * settings.draws * (2 * kept * max(1, len(settings.cohorts)) + passing)
