"""A ranking in sentences. It is said in chances, since few readers can turn ratings into those."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure
from whatwins.stats.estimate import Estimate, Row
from whatwins.stats.standing import HEAVY_DISCOUNT
from whatwins.stats.tracking import DAYS_A_YEAR
from whatwins.studies.ranking.field import Field
from whatwins.studies.ranking.tables import main_groups
from whatwins.text import abridged, counted, first_few, interval, joined, listed, percent, range_text

FINALS_FIRST = (
    "Rows of one date look like knock-outs with the final first, so later rounds help to foretell earlier "
    "ones. Add the column of rounds, as in --time date,round."
)
GROUPED = "Neighbouring rows look grouped by {}, not in order of play, which may flatter the predictions."

_LEADERS_NAMED = 3
_SPELLS_NAMED = 5
_FEWEST_TO_JUDGE = 30
_STANDS_OUT = 0.2  # the chance of being the strongest


def _with_interval(row: Row) -> str:
    ends = range_text(percent(row["lower"]), percent(row["upper"]))
    return f"{percent(row['chance'])} (95% interval {ends})"


def _of_contests(field: Field) -> str:
    return f"of {'decided ' if (field.meetings.score == 0.5).any() else ''}{field.contest}s"


def _rated(field: Field, row: Row) -> Figure:
    strongest = f"; strongest: {percent(row['chance_first'])}" if row["present"] else ""
    return Figure(
        field.called(row["player"]),
        f"{row['rating']:.0f}",
        interval(row["lower"], row["upper"], ".0f") + strongest,
    )


def _against(field: Field, first: int, second: int) -> float:
    return float(field.standing.beliefs.chance(np.array(first), np.array(second)).chance)


def overview(field: Field) -> str:
    dates, drawn = field.dates, np.mean(field.meetings.score == 0.5)
    span = f" from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}" if field.meetings.is_dated else ""
    draws = f"; {drawn:.1%} are drawn" if drawn else ""
    among = counted(len(field.names), field.contestant)
    return f"{counted(len(dates), field.contest)} among {among}{span}{draws}."


def on_scale(field: Field) -> str:
    scale = (
        "The ratings are computed from these results alone. 1500 is the average of those present, and a lead "
        f"of 100 points wins about 64% {_of_contests(field)}, of 400 points 91%."
    )
    if field.meetings.rows["white_rating"].notna().any():
        scale += " They are not the " + ("table's own." if field.selection.is_contests else "players' own.")
    if field.standing.strengths.discount < HEAVY_DISCOUNT:
        scale += (
            " Gaps are discounted for doubt about who is ahead at the time, so they fit a pair only roughly."
        )
    return scale


def on_first(field: Field, everyone: pd.DataFrame) -> Answer:
    present = everyone[everyone["present"]]
    ranked = present[present["group"] == 1]
    first, second = ranked.iloc[0], ranked.iloc[1]
    name, runner_up = field.called(first["player"]), field.called(second["player"])
    when = f"{field.as_of:%Y-%m-%d}" if field.meetings.is_dated else f"the last {field.contest}"
    where = f" of the largest group's {len(ranked):,}" if len(main_groups(present)) > 1 else ""
    beaten = f"the runner-up, {runner_up}, in {percent(first['beats_next'])} {_of_contests(field)}"
    if len(ranked) > 2 * _LEADERS_NAMED:
        middle = _against(field, ranked.index[0], ranked.index[len(ranked) // 2])
        beaten += f", and the middle of the ranking in {percent(middle)}"
    detail = f"As of {when}, {name} ranks first{where or f' of {len(ranked):,}'}, and would beat {beaten}."
    if len(higher := ranked["player"][ranked["rating"] > first["rating"]]):
        barely_seen = abridged(higher.map(field.called).tolist(), _LEADERS_NAMED)
        detail += f" Rated higher, but on too few {field.contest}s to rank first: {barely_seen}."
    if absent := len(everyone) - len(present):
        unit = "day" if field.meetings.is_dated else field.contest
        absence = counted(int(field.standing.longest_absence), unit)
        detail += f" Not ranked: {counted(absent, field.contestant)} not seen for over {absence}."
        higher = everyone[
            ~everyone["present"] & (everyone["group"] == 1) & (everyone["rating"] > first["rating"])
        ]
        if len(higher):
            latest = higher.index[field.standing.last_contest[higher.index].argmax()]
            who = field.called(field.names[latest])
            detail += f" Of those, {who} is rated higher, and was {_last_seen(field, latest)}."
    likely = f"{percent(first['chance_first'])} likely to be the strongest"
    if abs(first["rating"] - second["rating"]) < 0.5:
        headline = f"{name} and {runner_up} are level"
    elif ranked["chance_first"].max() < _STANDS_OUT:
        headline = f"Nobody stands out: {name} ranks first{where}, but is {likely}"
    else:
        headline = f"{name} ranks first{where}, and is {likely}"
    return Answer(
        "Who is strongest?",
        headline,
        detail,
        0.7 if len(ranked) > len(everyone) / 20 else 0.2,
        charts=("ranking",),
        tables=("ranking",),
        figures=tuple(_rated(field, row) for row in ranked.head(_LEADERS_NAMED).to_dict("records")),
        pinned=True,
        topic="Ranking",
    )


def on_pairs(field: Field, head_to_head: pd.DataFrame) -> Iterator[Answer]:
    pairs = head_to_head[head_to_head["group"] == 1]
    if len(pairs) < 2:
        return
    widest = pairs[pairs["first"] == pairs["first"].iloc[0]].iloc[-1]
    closest = pairs.loc[(pairs["chance"] - 0.5).abs().idxmin()]
    first, last = field.called(widest["first"]), field.called(widest["second"])
    top = pairs["second"].nunique() + 1
    yield Answer(
        "Who would beat whom?",
        f"{first} would beat number {top}, {last}, in {percent(widest['chance'])} {_of_contests(field)}",
        f"The closest match among the first {top} is {field.called(closest['first'])} against "
        f"{field.called(closest['second'])}, at {_with_interval(closest)}.",
        0.3,
        charts=("head-to-head",),
        tables=("ranking", "head_to_head"),
    )


def on_picked(field: Field, everyone: pd.DataFrame) -> Iterator[Answer]:
    for contestant in field.picked:
        row = everyone.loc[contestant]
        name, ranked = (
            field.called(row["player"]),
            everyone[everyone["present"] & (everyone["group"] == row["group"])],
        )
        _, rating, bounds = _rated(field, row)
        detail = f"{name} is rated {rating} ({bounds}), from {counted(row['games'], field.contest)}."
        if not row["present"]:
            headline = f"Not ranked: {_last_seen(field, contestant)}"
        else:
            headline = f"Number {row['rank']:,} of {len(ranked):,}"
            if row["rank"] > 1:
                chance, first = (
                    _against(field, contestant, ranked.index[0]),
                    field.called(ranked["player"].iloc[0]),
                )
                detail += (
                    f" They would beat {first}, who is first, in {percent(chance)} {_of_contests(field)}."
                )
        yield Answer(f"Where does {name} stand?", headline, detail, 0.8, pinned=True)


def _last_seen(field: Field, contestant: int) -> str:
    last = field.standing.last_contest[contestant]
    if field.meetings.is_dated:
        return f"last seen on {field.dates[last]:%Y-%m-%d}"
    return f"last seen in {field.contest} {last + 1:,}"


def on_groups(field: Field, ranking: pd.DataFrame) -> Iterator[Answer]:
    sizes = ranking["group"].value_counts()
    if len(sizes) < 2:
        return
    firsts = ranking[(ranking["rank"] == 1) & ranking["group"].isin(main_groups(ranking))]
    leaders = [
        f"{field.called(row['player'])} leads group {row['group']}, of {sizes[row['group']]:,}"
        for row in firsts.to_dict("records")
    ]
    detail = f"No chain of {field.contest}s links one group to another, so their ratings do not compare."
    if len(firsts) == 1:
        strays = ranking["player"][ranking["group"] > 1].map(field.called).tolist()
        headline, weight = f"All but {len(strays):,}, who are ranked apart", 0.1
        detail += f" Outside the largest group are {abridged(strays, _SPELLS_NAMED)}."
    else:
        headline, weight = f"No: {len(sizes):,} groups are ranked apart", 0.3
        detail += f" {'; '.join(leaders)}."
    charts = tuple(f"ranking-group-{group}" for group in firsts["group"][1:])
    yield Answer("Can everyone be compared?", headline, detail, weight, charts=charts)


def on_earlier_groups(field: Field, everyone: pd.DataFrame) -> Iterator[Answer]:
    """Those with a fair share of the contests, of whom nobody is present."""
    groups = everyone.groupby("group").agg(
        size=("games", "size"), games=("games", "sum"), last=("last_game", "max"), present=("present", "any")
    )
    earlier = groups[~groups["present"] & (groups["games"] >= groups["games"].max() / 10)]
    if len(earlier):
        named = [
            f"one of {row['size']:,}, until {row['last']:%Y-%m-%d}" for row in earlier.to_dict("records")
        ]
        yield Answer(
            "Who else is there?",
            f"{counted(len(earlier), 'earlier group')}, with no link to these",
            f"Unlinked groups ended earlier: {first_few(named, '; ')}. The tables have their ratings, "
            "and `whatwins ranking --as-of` with such a date ranks them.",
            0.3,
            tables=("absent",),
        )


def on_leaders(field: Field, spells: pd.DataFrame) -> Iterator[Answer]:
    if spells.empty:
        return
    shares = spells.groupby("player")["share"].sum()
    main = shares.nlargest(_SPELLS_NAMED)
    main = main[main >= main.max() / 10]
    longest = spells.loc[spells.groupby("player")["share"].idxmax()[main.index]].sort_index()
    named = [
        f"{field.called(row['player'])} ({percent(main[row['player']])}, longest {_span(field, row)})"
        for row in longest.to_dict("records")
    ]
    if len(shares) == 1:
        detail = f"Nobody but {field.called(shares.index[0])} has led."
    else:
        detail = f"{len(shares):,} {field.contestant}s have led, above all {listed(named)}."
        if (latest := spells["player"].iloc[-1]) not in main:
            detail += f" The latest is {field.called(latest)}."
    share = percent(shares.max()) if len(shares) > 1 else "all"
    whole = "the time" if field.is_told_by_date else f"the {field.contest}s"
    yield Answer(
        "Who led when?",
        f"{field.called(shares.idxmax())} led longest, for {share} of {whole}",
        detail,
        0.4,
        charts=("ratings",),
        tables=("leaders",),
        topic="History",
    )


def _span(field: Field, spell: Row) -> str:
    if not field.is_told_by_date:
        return f"from {field.contest} {spell['from_contest']:,} to {spell['to_contest']:,}"
    form = "%Y" if field.days > 30 * 365 else "%B %Y" if field.days > 2 * 365 else "%Y-%m-%d"
    start, end = (format(spell[name], form) for name in ("from_date", "to_date"))
    return f"around {start}" if start == end else f"from {start} to {end}"


def on_predictions(field: Field, chance: np.ndarray, score: np.ndarray, warning: str) -> Answer:
    """Of the decided contests that had a favourite."""
    question = "Do the ratings foretell results?"
    if len(score) < _FEWEST_TO_JUDGE:
        detail = f"It takes {_FEWEST_TO_JUDGE} decided ones that had a favourite, and there are {len(score)}."
        return Answer(question, f"Too few {field.contest}s to tell", detail, 0.1, "unsure", is_empty=True)
    favourite, won = np.maximum(chance, 1 - chance), (chance > 0.5) == score
    known = "those before it in an arbitrary order" if field.meetings.has_no_order else "earlier ones only"
    share = Estimate.wilson(won.sum(), len(won))
    detail = (
        f"Each {field.contest} was foretold from {known}. The favourite won {share.value:.1%} of "
        f"{len(won):,} that were decided ({interval(share.lower, share.upper, '.1%')}), and "
        f"{favourite.mean():.1%} was foretold."
    )
    if (heavy := favourite >= 0.9).sum() >= _FEWEST_TO_JUDGE:
        detail += (
            f" Favourites at 90% or more lost {np.sum(~won[heavy]):,} times in {heavy.sum():,}, and "
            f"{np.sum(1 - favourite[heavy]):,.0f} losses were foretold."
        )
    headline = f"The favourite won {share.value:.0%} of the time, and {favourite.mean():.0%} was foretold"
    return Answer(
        question,
        headline,
        detail,
        0.3,
        warning=warning,
        charts=("forecasts",),
        tables=("forecasts",),
        topic="Predictions",
    )


def on_match(field: Field, row: Row, pair: Sequence[int]) -> Answer:
    first, second = field.called(row["first"]), field.called(row["second"])
    question = f"Would {first} beat {second}?"
    if np.isnan(row["chance"]):
        detail = f"No chain of {field.contest}s links {first} to {second}, so their ratings do not compare."
        return Answer(question, "These results cannot say", detail, 1, "unsure", pinned=True)
    places = [
        f"{percent(row[f'chance_{place}'])} {words}"
        for place, words in {
            "at_home": "at home",
            "away": "away",
            "as_white": "as White",
            "as_black": "as Black",
        }.items()
        if f"chance_{place}" in row
    ]
    if_decided = ", if it is decided," if row["draw"] else ""
    detail = joined(
        f"The chance that {first} beats {second}{if_decided} is {_with_interval(row)}.",
        f"It is {listed(places)}." if places else "",
        f"A draw is {percent(row['draw'])} likely." if row["draw"] else "",
        _record(row, first),
    )
    gone = [
        f"{field.called(field.names[one])} was {_last_seen(field, one)}"
        for one in pair
        if not field.standing.present[one]
    ]
    return Answer(
        question,
        f"In {percent(row['chance'])} {_of_contests(field)}",
        detail,
        1,
        warning=f"{listed(gone)}. The chance takes no account of age or rust since." if gone else "",
        tables=("versus",),
        pinned=True,
    )


def _record(row: Row, first: str) -> str:
    if not (met := row["games"]):
        return "They have not met here."
    drawn = f", drew {row['draws']:,}" if row["draws"] else ""
    return f"In {counted(met, 'meeting')}, {first} won {row['wins']:,}{drawn} and lost {row['losses']:,}."


def warnings(field: Field) -> Iterator[str]:
    meetings, standing = field.meetings, field.standing
    if meetings.sorted_by:
        yield (
            f"The rows look grouped by {meetings.sorted_by}, so they cannot be in order of play. They are "
            "taken in a random order, with strengths that never change. --time names a column of times."
        )
    elif meetings.has_no_order:
        yield "No dates or rounds put most of these games in order, so strengths are taken never to change."
    if (days := standing.years_later * DAYS_A_YEAR) > min(standing.longest_absence, 366):
        yield (
            f"The last {field.contest} was {days:,.0f} days before --as-of. Those ranked were present then, "
            "and may have left since."
        )
    if meetings.owner:
        yield (
            f"Nearly every {field.contest} is one of {meetings.owner}'s, so the others are rated only "
            "by how they did in those. A ranking needs everyone's results."
        )
