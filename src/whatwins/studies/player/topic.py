"""What each topic of a player's report gives, and the wording that the topics share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from whatwins.result import Answer, Figure
from whatwins.text import counted, interval

HOW_TO_GET_DETAILS = "lichess:NAME fetches them, and Lichess's export page has a box to tick."


@dataclass(frozen=True)
class Topic:
    answers: list[Answer] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def named(self, name: str) -> "Topic":
        """With a place in the page's navigation."""
        first, *rest = self.answers
        return Topic([replace(first, topic=name), *rest], self.tables)


def cannot_say(question: str, headline: str, detail: str = "") -> Answer:
    return Answer(question, headline, detail, weight=0.1, sureness="unsure")


def is_clear(row: Any) -> bool:
    return bool(row["lower"] > 0 or row["upper"] < 0)


def in_elo(row: Any) -> str:
    """'-40 Elo (95% interval -62 to -18)'."""
    return f"{row['elo']:+z.0f} Elo ({interval(row['lower'], row['upper'], '+z.0f')})"


def elo_figure(label: str, row: Any) -> Figure:
    note = f"{row['lower']:+z.0f} to {row['upper']:+z.0f}; {counted(row['games'], 'game')}"
    return Figure(label, f"{row['elo']:+z.0f} Elo", note)


def listed(names: Sequence[str]) -> str:
    """'a, b and c'."""
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def as_table(rows: pd.DataFrame, *dropped: str) -> pd.DataFrame:
    """Rows of the search's table, without its index of suspects."""
    return rows.drop(columns=list(dropped)).reset_index(drop=True)
