from dataclasses import dataclass, field
from numbers import Integral

from whatwins.errors import UsageError
from whatwins.studies.shared.regression.settings import RegressionSettings

MOST_MOVES = 40
MOST_DEPTH = 40
_REPLIES_IN_THE_POSTS = 5


@dataclass(frozen=True)
class OpeningSettings:
    """`top` first moves and `replies` to each get terms of their own. The tree goes at most `depth`
    half-moves beyond `line`, through moves that have `min_games`. `start` is a FEN or a back rank."""

    top: int = 6
    replies: int | None = None
    line: str | None = None
    start: str | None = None
    depth: int = 12
    min_games: int = 30
    regression: RegressionSettings = field(default_factory=RegressionSettings)

    def __post_init__(self) -> None:
        _check("--top", self.top, 1, MOST_MOVES)
        _check("--replies", self.reply_terms, 1, MOST_MOVES)
        _check("--depth", self.depth, 1, MOST_DEPTH)
        _check("--min-games", self.min_games, 10, 10**9)

    @property
    def reply_terms(self) -> int:
        if self.replies is not None:
            return self.replies
        return _REPLIES_IN_THE_POSTS if self.regression.preset else self.top


def _check(flag: str, number: int, least: int, most: int) -> None:
    if not (isinstance(number, Integral) and least <= number <= most):
        raise UsageError(f"{flag} takes a whole number from {least} to {most:,}, not {number!r}.")
