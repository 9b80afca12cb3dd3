"""The wording that the topics of a player's report share. A `row` has `elo`, `lower` and `upper`."""

from whatwins.result import Answer, Figure
from whatwins.stats.estimate import Row
from whatwins.studies.player.history import owner_of as owner_of
from whatwins.text import counted, elo_text, joined

HOW_TO_GET_DETAILS = "lichess:NAME fetches them, and Lichess's export page has a box to tick."
ANALYSED_ARE_CHOSEN = (
    "Games with evaluations are those that someone chose to analyse, and may not be typical."
)


def cannot_say(question: str, headline: str, detail: str = "") -> Answer:
    return Answer(question, headline, detail, weight=0.1, sureness="unsure")


def in_elo(row: Row) -> str:
    """'-40 Elo (95% interval -62 to -18)'."""
    return elo_text(row["elo"], row["lower"], row["upper"], "+z.0f")


def elo_figure(label: str, row: Row) -> Figure:
    note = f"{row['lower']:+z.0f} to {row['upper']:+z.0f}; {counted(row['games'], 'game')}"
    return Figure(label, f"{row['elo']:+z.0f} Elo", note)


def as_finding(answer: Answer) -> str:
    figures = "; ".join(
        f"{label}: {value}{f' ({note})' if note else ''}" for label, value, note in answer.figures
    )
    return joined(answer.question, f"{answer.headline}.", answer.detail, figures and f"{figures}.")
