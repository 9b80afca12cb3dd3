"""What the momentum study is asked."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.errors import UsageError
from whatwins.options import Options, option, several, switch
from whatwins.studies.shared.settings import (
    StudySettings,
    compare_option,
    effect_size_option,
    session_gap_option,
)

if TYPE_CHECKING:
    from whatwins.stats.hierarchical import Sampling
    from whatwins.studies.momentum.groups import Cohort
    from whatwins.studies.momentum.models import Model
    from whatwins.studies.shared.subsets import Subset

MODELS = ("paper", "session", "adjusted", "strict")
LUCK = "luck"
DEFAULT_MODELS = ("paper", "adjusted", "strict")
AUTO, EXACT, APPROXIMATE = "auto", "exact", "approximate"
CHECKS = ("predictive", "permutation")
FEWEST_PREDICTED = 10

_LARGEST_LIST = 10_000_000
_MODEL, _FURTHER, _COMPARE = "Model", "Further questions", "Comparisons"


def _read_cohort(given: Any) -> "Cohort":
    """`given` is a band, a title, a file of names, or a label with its names."""
    from whatwins.sources.files.streams import decode_text
    from whatwins.studies.momentum.groups import Cohort

    if isinstance(given, Cohort):
        return given
    if isinstance(given, tuple):
        return Cohort(str(given[0]), names=several(given[1]))
    if described := Cohort.described_by(str(given)):
        return described
    file = Path(str(given))
    if not file.is_file():
        raise UsageError(
            f"--cohort takes a rating band (1700-1900), a title (GM) or a file of names, not {str(file)!r}."
        )
    if file.stat().st_size > _LARGEST_LIST:
        raise UsageError(f"{file} is over {_LARGEST_LIST // 10**6} MB, too large for a list of names.")
    # A spreadsheet quotes a name that holds a comma, and may pad a row with separators.
    lines = decode_text(file.read_bytes(), str(file)).splitlines()
    names = (line.strip(' \t\xa0\ufeff",;') for line in lines)
    return Cohort(file.stem, names=tuple(name for name in names if name and not name.startswith("#")))


@dataclass(frozen=True)
class CheckSettings(Options):
    panel = "Checks"

    checks: tuple[str, ...] = option(
        (), "NAME", "Check the momentum model: predictive or permutation.", choices=CHECKS, keyword="check"
    )
    # With under 40, no result could fall outside 95% of them.
    permutations: int = option(1000, "N", "Shuffles to refit.", limits=(40, 100_000))
    predicted_games: int = option(
        1000,
        "N",
        "Last games of each player to predict, from as many before them.",
        limits=(FEWEST_PREDICTED, 1_000_000),
    )
    feed_back_ratings: bool = switch("Predict with the simulated rating, not the observed gap.")
    opponent_deviation: float = option(
        60.0, "RD", "The Glicko-2 deviation assumed for opponents.", limits=(0, 500)
    )
    glicko: str = option(
        "lichess", "NAME", "Whose Glicko-2 constants: lichess or glickman.", choices=("lichess", "glickman")
    )


@dataclass(frozen=True)
class MomentumSettings(StudySettings):
    """Winner and loser effects: does the last result carry into the next game?

    Every model is fitted with every history length, to each cohort's games in each compared subset.

    Returns
    -------
    Result
        With the tables `verdict`, `effects`, `comparison` and `players`, among others, and each fit's
        posterior as an ArviZ object in `posteriors`.

    Examples
    --------
    On the command line: ``whatwins momentum lichess:DrNykterstein --time-control 60+0``

    >>> result = whatwins.momentum("games.pgn", model="paper", posterior_draws=400)
    >>> "paper" in result.posteriors
    True
    """

    takes_contests = True
    uses_sampler = True

    models: tuple[str, ...] = option(
        DEFAULT_MODELS,
        "NAME",
        f"One of {', '.join(MODELS)} or {LUCK}, which joins the default ones where it has the power.",
        choices=(*MODELS, LUCK),
        keyword="model",
        panel=_MODEL,
    )
    lengths: tuple[int, ...] = option(
        (1,), "N", "How many earlier results count.", limits=(1, 10**9), keyword="history", panel=_MODEL
    )
    prior: str = option(
        "half-normal",
        "NAME",
        "Of the scales: half-normal or inverse-gamma.",
        choices=("half-normal", "inverse-gamma"),
        panel=_MODEL,
    )
    prior_scale: float = option(1, "SCALE", "The scale of those priors.", limits=(0.001, 1000), panel=_MODEL)
    posterior_draws: int = option(
        4000, "N", "Samples from each fit's posterior.", limits=(40, 1_000_000), panel=_MODEL
    )
    method: str = option(
        AUTO,
        "NAME",
        "exact samples the posterior; approximate fits any number of players within --memory; auto is "
        "exact where that is quick.",
        choices=(AUTO, EXACT, APPROXIMATE),
        panel=_MODEL,
    )
    include_drawn: bool = switch("Fit drawn games too, as half a win.", panel=_MODEL)
    fitted_rows: str | PathLike[str] | bool | None = option(
        None,
        "FILE",
        "Write each model's rows, with every control, to a .csv or .parquet. In Python they are also the "
        "result's `fitted_rows`, for which True is enough.",
        panel=_MODEL,
    )
    log_likelihood: bool = switch(
        "In Python, add each game's log-likelihood to `posteriors`, for ArviZ's loo and compare.",
        panel=_MODEL,
    )
    winner_loser: bool = switch("Measure a win and a loss apart, each against a draw.", panel=_FURTHER)
    on_time: bool = switch("Measure wins and losses on time against the others.", panel=_FURTHER)
    player_slopes: bool = switch(
        "Test each player's own colour and rating slopes on held-out games.", panel=_FURTHER
    )
    cohorts: tuple["Cohort", ...] = option(
        (),
        "WHO",
        "Players to fit apart: a rating band (1700-1900, 2500+), a title (GM) or a file of names. "
        "In Python also a mapping from a label to names.",
        read=_read_cohort,
        keyword="cohort",
        accepts="str | PathLike[str] | Sequence[str | PathLike[str]] | Mapping[str, Sequence[str]]",
        panel=_COMPARE,
    )
    subsets: tuple["Subset", ...] = compare_option(
        "Games to fit apart: bullet, 180+0, 2019..2020, earlier or later (each player's own half).", _COMPARE
    )
    min_games: int | None = option(
        None,
        "N",
        "Without --player or a source's owner, study all with this many games. "
        "By default 100, or 10 where few have so many; in a contest table, everyone.",
        limits=(1, 10**9),
    )
    session_gap: float | str | None = session_gap_option()
    effect_size: float | None = effect_size_option()
    check: CheckSettings = field(default_factory=CheckSettings)
    # Of chess. The flag is declared with the contest tables, which read theirs as they are imported.
    covariates: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == APPROXIMATE and self.needs_rows:
            raise UsageError("--fitted-rows and --log-likelihood hold every game, and need --method exact.")
        if len({cohort.label for cohort in self.cohorts}) < len(self.cohorts):
            raise UsageError("Two cohorts have the same name; rename one of the files.")
        needs_regression = self.check.checks or self.has_further_questions
        if not self.regressions and (needs_regression or self.lengths != (1,)):
            raise UsageError(
                "--check, --history, --winner-loser, --on-time and --player-slopes are not for the luck "
                "model; add --model adjusted."
            )
        if not self.regressions and (self.covariates or self.needs_rows):
            raise UsageError(
                "--covariate, --fitted-rows and --log-likelihood are not for the luck model, which keeps "
                "only sums; add --model adjusted."
            )

    @property
    def needs_moves(self) -> bool:
        from whatwins.games.schema import MOVE_COLUMNS

        return any(column in covariate.lower() for covariate in self.covariates for column in MOVE_COLUMNS)

    @property
    def needs_rows(self) -> bool:
        return bool(self.fitted_rows or self.log_likelihood)

    @property
    def regressions(self) -> tuple[str, ...]:
        """The models that regress a result on earlier results: all but the luck model."""
        return tuple(name for name in self.models if name != LUCK)

    @property
    def tries_luck(self) -> bool:
        """The luck model joins the default ones unasked, and then speaks only where it has the power."""
        return LUCK in self.models or (self.models == DEFAULT_MODELS and 1 in self.lengths)

    @property
    def fits(self) -> list["Model"]:
        from whatwins.studies.momentum.models import Model

        pairs = product(self.regressions, self.lengths)
        return [Model(name, length, self.include_drawn) for name, length in pairs]

    @property
    def verdict_fits(self) -> list["Model"]:
        """Those on which the verdict rests, which are fitted even where only one of them is asked for."""
        adjusted = [model for model in self.fits if model.is_adjusted]
        both = (replace(model, name=name) for model in adjusted for name in ("adjusted", "strict"))
        return list(dict.fromkeys(both))

    @property
    def checked_model(self) -> "Model":
        """The checks are the paper's, so they test its model whenever that is fitted."""
        return min(self.fits, key=lambda model: MODELS.index(model.name))

    @property
    def has_further_questions(self) -> bool:
        return self.winner_loser or self.on_time or self.player_slopes

    @property
    def has_groups(self) -> bool:
        return bool(self.cohorts or self.subsets)

    def labels(self, model: "Model", group: Mapping[str, str]) -> dict[str, Any]:
        """The first columns of a fit's rows. `fit` is "paper", or in a comparison "paper, history 10, GM"."""
        length = [f"history {model.length}"] if len(self.lengths) > 1 else []
        title = [model.name, *length, *group.values()]
        return {"fit": ", ".join(title), "model": model.name, "history": model.length, **group}

    def sampling(self, seed: int) -> "Sampling":
        from whatwins.stats.hierarchical import Sampling

        return Sampling(self.posterior_draws, self.prior, seed, self.prior_scale)

    def as_flags(self) -> dict[str, Any]:
        """By the names of the function's arguments."""
        always: dict[str, Any] = {"model": list(self.models), "history": list(self.lengths)}
        always |= {name: getattr(self, name) for name in ("prior", "posterior_draws")}
        given: dict[str, Any] = {
            "cohort": [cohort.label for cohort in self.cohorts],
            "min_games": self.min_games,
            "effect_size": self.effect_size,
            "method": None if self.method == AUTO else self.method,
            "covariate": list(self.covariates),
            "prior_scale": None if self.prior_scale == 1 else self.prior_scale,
            "compare": [subset.label for subset in self.subsets],
        }
        for name in ("session_gap", "include_drawn", "winner_loser", "on_time", "player_slopes"):
            given[name] = getattr(self, name)
        if self.check.checks:
            always |= asdict(self.check)
            always["check"] = list(always.pop("checks"))
        return always | {name: value for name, value in given.items() if value}
