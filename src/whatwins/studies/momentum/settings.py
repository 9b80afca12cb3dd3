"""What the momentum study is asked."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from numbers import Integral
from typing import Any

from whatwins.errors import UsageError, one_of
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.behaviour.tables import checked_timezone
from whatwins.studies.momentum.checks import CheckSettings
from whatwins.studies.momentum.groups import Cohort, Subset
from whatwins.studies.momentum.models import MODELS, Model
from whatwins.studies.shared.sessions import session_gap_sql


@dataclass(frozen=True)
class MomentumSettings:
    """Every one of `models` is fitted with every one of `lengths`, to each cohort's games in each subset."""

    models: tuple[str, ...] = ("paper", "adjusted")
    lengths: tuple[int, ...] = (1,)
    prior: str = "half-normal"
    draws: int = 4000
    include_drawn: bool = False
    winner_loser: bool = False
    on_time: bool = False
    player_slopes: bool = False
    cohorts: tuple[Cohort, ...] = ()
    subsets: tuple[Subset, ...] = ()
    min_games: int | None = None
    session_gap: float | str | None = None
    timezone: str = "UTC"
    check: CheckSettings = field(default_factory=CheckSettings)

    def __post_init__(self) -> None:
        if not (self.models and self.lengths):
            raise UsageError("Give at least one model and one history length.")
        numbers = [("--history", length) for length in self.lengths]
        numbers += [] if self.min_games is None else [("--min-games", self.min_games)]
        for flag, number in [*numbers, ("--draws", self.draws)]:
            if not (isinstance(number, Integral) and 1 <= number <= 10**9):
                raise UsageError(f"{flag} takes a whole number from 1 to a billion, not {number!r}.")
        session_gap_sql(self.session_gap)
        labels = [cohort.label for cohort in dict.fromkeys(self.cohorts)]
        if len(set(labels)) < len(labels):
            raise UsageError("Two cohorts have the same name; rename one of the files.")
        tidied = {
            "models": tuple(dict.fromkeys(one_of("model", name, MODELS) for name in self.models)),
            "prior": self.sampling(0).prior,
            "timezone": checked_timezone(self.timezone),
            **{name: tuple(dict.fromkeys(getattr(self, name))) for name in ("lengths", "cohorts", "subsets")},
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)

    @property
    def fits(self) -> list[Model]:
        return [Model(name, length, self.include_drawn) for name in self.models for length in self.lengths]

    @property
    def checked_model(self) -> Model:
        """The checks are the paper's, so they test its model whenever that is fitted."""
        return Model(min(self.models, key=MODELS.index), self.lengths[0], self.include_drawn)

    @property
    def has_groups(self) -> bool:
        return bool(self.cohorts or self.subsets)

    def labels(self, model: Model, group: Mapping[str, str]) -> dict[str, Any]:
        """The first columns of a fit's rows. `fit` is "paper", or in a comparison "paper, history 10, GM"."""
        title = [model.name, *[f"history {model.length}"] * (len(self.lengths) > 1), *group.values()]
        return {"fit": ", ".join(title), "model": model.name, "history": model.length, **group}

    def sampling(self, seed: int) -> Sampling:
        return Sampling(self.draws, self.prior, seed)

    def as_flags(self) -> dict[str, Any]:
        """By the names of the function's arguments."""
        always = {"model": list(self.models), "history": [int(length) for length in self.lengths]}
        always |= {name: getattr(self, name) for name in ("prior", "draws", "timezone")}
        given: dict[str, Any] = {
            "cohort": [cohort.label for cohort in self.cohorts],
            "min_games": self.min_games,
            "compare": [subset.label for subset in self.subsets],
            **{
                name: getattr(self, name)
                for name in ("session_gap", "include_drawn", "winner_loser", "on_time", "player_slopes")
            },
        }
        if self.check.checks:
            given |= asdict(self.check)
            given["check"] = list(given.pop("checks"))
        return always | {name: value for name, value in given.items() if value}
