"""The options that the regressions share."""

from dataclasses import dataclass

from whatwins.options import Options, option

MOST_RATING_NOISE = 200


@dataclass(frozen=True)
class RegressionSettings(Options):
    preset: str | None = option(
        None,
        "NAME",
        "atomic-post or antichess-post: give each table the filters of Steven Pav's post. "
        "Your own filters override them.",
        choices=("atomic-post", "antichess-post"),
    )
    drawn_games: str = option(
        "drop",
        "HOW",
        "drop leaves drawn games out of the fits; half counts them as half a point.",
        choices=("drop", "half"),
    )
    rating_noise: float | None = option(
        None,
        "POINTS",
        "How far off a rating typically is, for the corrected values. By default estimated from the games.",
        limits=(0, MOST_RATING_NOISE),
    )
