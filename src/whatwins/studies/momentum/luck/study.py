"""The luck model within the momentum study: whether to run it, on whom, and its say in the verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.by_player import selected_rows
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep, Result
from whatwins.rules.variants import TITLE_NAMES
from whatwins.studies.momentum.answers import verdict_answer
from whatwins.studies.momentum.chess.luck_pairs import TRUSTED, UNTRUSTED, load_sums
from whatwins.studies.momentum.findings import findings
from whatwins.studies.momentum.groups import Subset, group_labels
from whatwins.studies.momentum.ledger import Ledger, labelled
from whatwins.studies.momentum.luck.estimates import error_of, has_power
from whatwins.studies.momentum.luck.judging import Luck, judge_luck, usual_need
from whatwins.studies.momentum.settings import LUCK, MomentumSettings
from whatwins.studies.momentum.verdict import STREAKY, WITHHELD, Estimate, Verdict, size, verdict_table

Group = Mapping[str, str]

# At the very most: the variance of the expected score, and the share of a player's games that begin a pair.
_WIDEST_DRAWS, _MOST_PAIRED = 0.25, 0.8
_NO_HALVES = "The luck of the draw cannot part a player's games into halves; --compare two periods instead."


def luck_alone(selection: Selection, settings: MomentumSettings) -> Result:
    """The study with no other model."""
    ledger = Ledger(list(selection.warnings))
    focal = selection.focal_players(settings.min_games) if settings.cohorts else []
    add_luck(selection, focal, settings, ledger)
    for cohort in settings.cohorts:
        if absent := cohort.absent(selection, focal, "player"):
            ledger.warn(absent, {"cohort": cohort.label})
        if not cohort.members(selection, focal):
            ledger.warn("No focal player is in this cohort.", {"cohort": cohort.label})
    tables = ledger.tables()
    overall = tables["verdict"].iloc[0].to_dict()
    return Result(
        "momentum",
        f"Winner and loser effects in {TITLE_NAMES[selection.variant]}",
        overall["games"],
        {**selection.settings, **settings.as_flags()},
        [*selection.funnel, FunnelStep("pairs of games for the luck model", overall["games"])],
        [*findings(tables), *ledger.findings],
        ledger.warnings,
        tables,
        answers=[verdict_answer(overall), *ledger.answers],
    )


def add_luck(
    selection: Selection, focal: Sequence[Player], settings: MomentumSettings, ledger: Ledger
) -> None:
    """Add the model's tables to `ledger`, and revise its verdicts. Cohorts are drawn from `focal`.

    Among the default models it speaks only where it has the power.
    """
    asked = LUCK in settings.models
    if not (asked or (settings.has_default_models and 1 in settings.lengths)):
        return
    for group, players, subset in _groups(selection, focal, settings):
        if subset and subset.filters is None:
            # A flaw would silence the other models, whose verdict on a half stands.
            judged = any(model.is_adjusted for model in settings.fits)
            luck = (Luck(shortfall=_NO_HALVES) if judged else Luck(flaw=_NO_HALVES)) if asked else None
        else:
            try:
                games = subset.of_selection(selection) if subset else selection
            except DataError as error:
                ledger.warn(str(error), group)
                continue
            luck = _measure(games, players, settings.session_gap, asked)
        if luck:
            _record(luck, group, players, settings, ledger)
        elif not group and ledger.tables()["verdict"]["claim"][0] == STREAKY:
            ledger.findings.append(
                "The luck of the draw (--model luck) can tell form from an effect, given about "
                f"{usual_need()} games from a pool."
            )


def _groups(
    selection: Selection, focal: Sequence[Player], settings: MomentumSettings
) -> Iterator[tuple[Group, Sequence[Player] | None, Subset | None]]:
    """All the games, then each group. Its players are None for everyone, however few games each has."""
    if settings.cohorts:
        members = {cohort: cohort.members(selection, focal) for cohort in settings.cohorts}
        players = list(dict.fromkeys(player for each in members.values() for player in each))
        if not players:
            raise DataError("No focal player is in any of these cohorts.")
    else:
        has_focus = selection.named_players or selection.database.owner_ids
        members, players = {}, selection.focal_players() if has_focus else []
    yield {}, players or None, None
    if settings.has_groups:
        for cohort, subset in product(settings.cohorts or [None], settings.subsets or [None]):
            if cohort is None or members[cohort]:
                yield group_labels(cohort, subset), members[cohort] if cohort else players or None, subset


def _measure(
    selection: Selection, players: Sequence[Player] | None, session_gap: float | str | None, asked: bool
) -> Luck | None:
    """Unless `asked`, None where it lacks the power; where that is plain, next to nothing is read."""
    if not asked and not _might_have_power(selection, players):
        return None
    luck = judge_luck(*load_sums(selection, players, session_gap), selection.games)
    if not luck.shortfall:
        return luck
    return replace(luck, flaw=luck.flaw or _untrusted(selection)) if asked else None


def _might_have_power(selection: Selection, players: Sequence[Player] | None) -> bool:
    """From the spread of the draws alone, on generous assumptions."""
    pairs = _MOST_PAIRED * selected_rows(selection, players)
    if not has_power(error_of(pairs, _WIDEST_DRAWS)):
        return False
    draw = "1 / (1 + pow(10, (black_rating::DOUBLE - white_rating) / 400)) - 0.5"
    squares = _total(selection, f"({draw}) ^ 2", f"{TRUSTED} AND tournament IS NOT TRUE")
    return has_power(error_of(pairs, squares / selection.games))


def _untrusted(selection: Selection) -> str:
    """Why the model cannot use most of the games, if that is so."""
    for condition, words in UNTRUSTED.items():
        if (share := _total(selection, "1", condition) / selection.games) > 0.5:
            return f"The luck of the draw cannot be used: {share:.0%} of the games {words}."
    return ""


def _total(selection: Selection, value: str, condition: str) -> float:
    sql = f"SELECT coalesce(sum({value}), 0)::DOUBLE FROM selected WHERE {condition}"
    return sum(selection.map_query(sql, _only_value))


def _only_value(table: pa.Table) -> float:
    return float(table[0][0].as_py())


def _record(
    luck: Luck, group: Group, players: Sequence[Player] | None, settings: MomentumSettings, ledger: Ledger
) -> None:
    verdicts = ledger.tables().get("verdict", pd.DataFrame({"history": []}))
    labels = verdicts.reindex(columns=["cohort", "subset"]).astype("string").fillna("")
    own = (verdicts["history"] == 1) & (labels == [group.get(name, "") for name in labels]).all(axis=1)
    judged = own.any() and any(model.is_adjusted for model in settings.fits)
    others = _as_verdict(verdicts[own].iloc[0]) if judged else None
    verdict = luck.verdict(others, asked=LUCK in settings.models)
    if verdict is not others:
        name = players[0].name if players and len(players) == 1 else None
        count = 1 if name else luck.players
        row = verdict_table(verdict, players=count, games=luck.pairs, player=name)
        row = row.assign(history=1, **group)[["history", *group, *row.columns]]
        row.index = pd.Index([own.idxmax() if own.any() else len(verdicts)])
        ledger.replace("verdict", pd.concat([verdicts[~own], row]).sort_index() if len(verdicts) else row)
    ledger.keep(luck.tables, group)
    note = luck.flaw or (luck.shortfall if verdict is others else "")
    if note and note not in verdict.reason:
        ledger.warn(note, group)
    if verdict is others and luck.estimate:
        measured = size(luck.tables["lags"].iloc[0].to_dict())
        ledger.findings.append(labelled(f"By the luck of the draw (the luck model): {measured}.", group))
    if not luck.flaw:
        ledger.findings += [labelled(f"{each.headline}. {each.detail}", group) for each in luck.answers]
        if not settings.has_groups:
            ledger.answers += luck.answers


def _as_verdict(row: pd.Series) -> Verdict:
    basis = None if row["claim"] == WITHHELD else Estimate.of_row(row["model"], row)
    return Verdict(row["claim"], row["reason"], basis)
