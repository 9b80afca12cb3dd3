from dataclasses import dataclass

from whatwins.errors import UsageError, one_of
from whatwins.studies.shared.regression.presets import PRESETS

MOST_RATING_NOISE = 200


@dataclass(frozen=True)
class RegressionSettings:
    """`draws` are dropped or count as half a point. `rating_noise` is a standard deviation, in points."""

    preset: str | None = None
    draws: str = "drop"
    rating_noise: float = 50

    def __post_init__(self) -> None:
        object.__setattr__(self, "draws", one_of("--draws", self.draws, ("drop", "half")))
        if self.preset is not None:
            object.__setattr__(self, "preset", one_of("preset", self.preset, PRESETS))
        if not 0 <= self.rating_noise <= MOST_RATING_NOISE:
            raise UsageError(
                f"--rating-noise takes 0 to {MOST_RATING_NOISE} points, not {self.rating_noise}."
            )
