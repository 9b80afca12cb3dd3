"""The sentences that `calibration`, `openings`, `pieces` and `worth` share."""

from collections.abc import Iterable, Iterator

from whatwins.games.meetings import HOME
from whatwins.render.methods.references import ARONOW, MUNDLAK, PAV_ANTICHESS, PAV_ATOMIC
from whatwins.result import Result

_POSTS = {"atomic-post": f"Atomic ({PAV_ATOMIC})", "antichess-post": f"Antichess ({PAV_ANTICHESS})"}
_CLUSTERED = {
    "dyadic": f"allows any correlation between games that share a player ({ARONOW})",
    "opponent": "is clustered by opponent, since one player was in most of the games",
}


def fit(result: Result, terms: str) -> Iterator[str]:
    """`terms` are those besides the rating gap."""
    settings = result.settings
    yield (
        f"We fitted a logistic regression of White's result on the rating gap and {terms}, by maximum "
        f"likelihood, as in Steven E. Pav's posts ({PAV_ATOMIC}; {PAV_ANTICHESS})."
    )
    if settings["drawn_games"] == "half":
        yield "A draw counted as half a win and half a loss."
    else:
        yield "Only decided games were fitted."
    if preset := settings["preset"]:
        yield (
            f"Each table had the filters of its counterpart in the post on {_POSTS[preset]}, "
            "unless we set a filter ourselves."
        )
    yield (
        "A value in Elo is a coefficient times 400 / ln 10. Each quoted 95% interval is the wider of the "
        f"Wald interval and one that {_CLUSTERED[settings['clustering']]}."
    )


def within_players(result: Result) -> str:
    effects = result.tables["effects"]
    how = (
        "each term was regressed on effects for the players, in spells of their careers, and the fitted "
        f"values entered the model as controls, as in correlated random effects ({MUNDLAK})"
    )
    if effects["within"].any():
        return f"Wherever enough players recurred, we quote values within players: {how}."
    if effects["within_elo"].notna().any():
        return f"We quote the plain values, as the post does, and tabulate values within players too: {how}."
    return "Too few players recurred for values within players, so skill that ratings miss is in each value."


def snapshot(result: Result) -> str:
    """Which position of each game was fitted."""
    asked, is_quiet = result.settings["snapshot"], result.settings["quiet_positions"]
    if asked.startswith("ply:"):
        taken = f"the position after {asked.removeprefix('ply:')} half-moves"
    else:
        third = {"early": "first", "middle": "middle", "late": "last"}.get(asked)
        taken = f"one position at random from its {third} third" if third else "one position at random"
    quiet = ", and none with a check, or next to a capture or a promotion" if is_quiet else ""
    return f"From each game we took {taken}, but never the final one{quiet}."


def own_terms(result: Result) -> list[str]:
    return [term for term in result.tables["effects"]["term"] if term not in ("rating", "white")]


def of_contests(terms: Iterable[str]) -> list[str]:
    """The covariates of a contest table, in words."""
    return ["being at home" if term == HOME else term for term in dict.fromkeys(terms)]
