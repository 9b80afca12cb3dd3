"""The momentum study's form for games of chess."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from whatwins.errors import DataError
from whatwins.games.histories import History, count_games
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep
from whatwins.rules.variants import TITLE_NAMES
from whatwins.studies.momentum.analysis import Analysis
from whatwins.studies.momentum.answers import verdict_answer
from whatwins.studies.momentum.chess.behaviour import behaviour
from whatwins.studies.momentum.chess.loading import (
    focal_players,
    load_history,
    read_covariates,
    try_covariates,
)
from whatwins.studies.momentum.chess.population import (
    Population,
    approximates,
    open_population,
    players_that_fit,
    players_to_hold,
)
from whatwins.studies.momentum.chess.screening import (
    Screening,
    colour_warnings,
    history_warnings,
    screen,
    take_census,
)
from whatwins.studies.momentum.differences import differences_table
from whatwins.studies.momentum.findings import findings
from whatwins.studies.momentum.groups import Subset
from whatwins.studies.momentum.luck.study import add_luck
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.settings import MomentumSettings


class ChessMomentum:
    player_noun = "player"

    def __init__(self, selection: Selection, analysis: Analysis) -> None:
        self._selection, self._analysis = selection, analysis
        self.title = f"Winner and loser effects in {TITLE_NAMES[selection.variant]}"
        self.players = focal_players(selection, analysis.settings.min_games)
        self.funnel = list(selection.funnel)
        self._fitted_players: set[Player] = set()
        self._caveat = ""
        analysis.ledger.warnings += try_covariates(selection, read_covariates(analysis.settings.covariates))

    def add_group(self, players: Sequence[Player], subset: Subset | None, group: Mapping[str, str]) -> None:
        settings, ledger = self._analysis.settings, self._analysis.ledger
        models = [*settings.fits, *(model for model in settings.judged_fits if model not in settings.fits)]
        with self._opened(players, subset, group, models) as (history, screening, population):
            self._analysis.add(history, group, screening, population)
        census = population.census if population else take_census(history)
        self._fitted_players.update(players)
        for warning in history_warnings(history, settings.regressions, settings.lengths, census):
            ledger.warn(warning, group)
        if not group:
            found = behaviour(history, settings.timezone, self._selection.seed, screening)
            ledger.attach(found, {})
            ledger.answers += found.answers
            self._caveat = screening.warning or ""
            self.funnel.append(FunnelStep("rows of focal players", census.rows))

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

    @contextmanager
    def _opened(
        self,
        players: Sequence[Player],
        subset: Subset | None,
        group: Mapping[str, str],
        models: Sequence[Model],
    ) -> Iterator[tuple[History, Screening, Population | None]]:
        """The players' games. Where they are many, a Population of them all and the History of some."""
        settings, ledger = self._analysis.settings, self._analysis.ledger
        selection = subset.of_selection(self._selection) if subset else self._selection
        rows = count_games(selection, players)

        def load(places: np.ndarray, player_bytes: int) -> History:
            some = [players[place] for place in places]
            loaded = load_history(
                selection, some, settings.session_gap, player_bytes, settings.covariates, rows[places]
            )
            history = subset.of_history(loaded.history) if subset else loaded.history
            if not len(history):
                raise DataError("None of these games is a focal player's.")
            for warning in loaded.warnings:
                ledger.warn(warning, group)
            return history

        if not approximates(selection, rows, settings, _bytes_per_player(settings)):
            history = load(np.arange(len(players)), _bytes_per_player(settings))
            yield history, screen(history), None
            return
        if len(kept := players_that_fit(selection, len(players), settings)) < len(players):
            ledger.warn(
                f"To stay within --memory, this fits only a random {len(kept):,} of the {len(players):,} "
                "focal players. Raise --memory or --min-games.",
                group,
            )
            players, rows = [players[place] for place in kept], rows[kept]
        held = players_to_hold(selection, rows, settings)
        history = load(held, _passing_bytes(settings))
        if len(held) < len(players):
            ledger.warn(
                f"The models, and the verdict, are from all {len(players):,} focal players. What stands "
                "beside them (streaks, sessions, hours, the test of pairing, --check, the further questions "
                f"and counts in other warnings) is from a random {len(history.names):,}.",
                group,
            )
        screening = screen(history)
        screened = not screening.obstacle
        with open_population(
            selection, players, int(rows.sum()), settings, models, subset, screened
        ) as opened:
            yield history, screening, opened

    def _with_game_ids(self, rows: pd.DataFrame) -> pd.DataFrame:
        """In place of the store's keys."""
        sql = "SELECT key, game_id FROM selected WHERE key IN (SELECT unnest(?))"
        ids = self._selection.query(sql, [rows["game_id"].unique().tolist()]).drop_duplicates("key")
        return rows.assign(game_id=rows["game_id"].map(ids.set_index("key")["game_id"]))

    def _compare_groups(self) -> None:
        """Their differences, and the overall verdict: on all selected games of the groups' players."""
        analysis = self._analysis
        players = [player for player in self.players if player in self._fitted_players]
        with self._opened(players, None, {}, analysis.settings.judged_fits) as (_, screening, population):
            analysis.judge(screening, {}, {}, population)
        models = [fitted.model.name for fitted in analysis.compared.values()]
        model = max(models, key=models.count, default=None)
        alike = {group: fitted for group, fitted in analysis.compared.items() if fitted.model.name == model}
        if len(table := differences_table(alike)):
            analysis.ledger.keep({"differences": table}, {"model": model})


def _bytes_per_player(settings: MomentumSettings) -> int:
    """Four bytes a draw: for alpha and beta in every fit that is kept, and for the widest passing fit."""
    kept = len(settings.regressions) * len(settings.lengths) * max(1, len(settings.subsets))
    return 4 * settings.draws * 2 * kept * max(1, len(settings.cohorts)) + _passing_bytes(settings)


def _passing_bytes(settings: MomentumSettings) -> int:
    return (
        4 * settings.draws * 10 if settings.winner_loser or settings.on_time or settings.player_slopes else 0
    )
