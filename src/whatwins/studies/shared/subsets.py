"""The games that one --compare names: a speed, a time control, a period or a half."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from whatwins.errors import UsageError, suggestion
from whatwins.games.conditions import chosen_conditions, date_conditions
from whatwins.games.filters import Filters
from whatwins.games.histories import History
from whatwins.games.schema import SPEEDS
from whatwins.games.selection import Selection

HALVES = ("earlier", "later")


@dataclass(frozen=True)
class Subset:
    """The selected games that pass further `filters`, or one of the `HALVES` of each player's."""

    label: str
    filters: Filters | None = None

    @classmethod
    def described_by(cls, text: str) -> "Subset":
        text = str(text).strip().lower()
        if text in HALVES:
            return cls(text)
        since, until = text.split("..", 1) if ".." in text else (text, text)
        for options in (
            {"speed": text},
            {"since": since or None, "until": until or None},
            {"time_control": text},
        ):
            # A bare number is a year here, though --time-control would take it.
            if any(options.values()) and ("+" in text) == ("time_control" in options):
                with suppress(UsageError):
                    return cls(text, Filters.from_options(options))
        raise UsageError(
            "--compare takes a speed (bullet), a time control (180+0), a period (2021, or 2019..2020-06), "
            f"earlier or later; not {text!r}.{suggestion(text, [*SPEEDS, *HALVES])}"
        )

    @property
    def is_period(self) -> bool:
        return self.filters is None or bool(self.filters.since or self.filters.until)

    def of_selection(self, selection: Selection) -> Selection:
        if self.filters is not None:
            for condition in (*date_conditions(self.filters), *chosen_conditions(self.filters)):
                selection = selection.narrow(condition.step, condition.sql)
        return selection.require_games()

    def of_history(self, history: History) -> History:
        return history if self.filters is not None else history.selecting(self.in_half(history))

    def in_half(self, history: History) -> np.ndarray:
        """Whether each row is in this one of the `HALVES` of its player's selected games."""
        games = np.bincount(history.player[history.selected], minlength=len(history.names))
        later = history.games_to_end() < games[history.player] // 2
        return later if self.label == "later" else ~later
