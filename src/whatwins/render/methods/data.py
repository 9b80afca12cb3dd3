"""What every paragraph of methods says: which games, and which software."""

from collections.abc import Iterator
from datetime import date

from whatwins.render.account import account
from whatwins.render.methods import ratings
from whatwins.render.outline import variant_name
from whatwins.render.view import noun
from whatwins.result import Result
from whatwins.studies.catalogue import STUDIES
from whatwins.text import abridged, listed
from whatwins.version import __version__

_MOST_SOURCES_NAMED, _MOST_YEARS_BY_THE_DAY = 5, 10


def sentences(result: Result) -> Iterator[str]:
    yield _sources(result)
    if cut := [source.name for source in result.provenance.sources if not source.whole]:
        yield f"Only a part of {abridged(cut, _MOST_SOURCES_NAMED)} was read, which is no random sample."
    if result.origin.simulated:
        yield f"The {noun(result)}s include simulated ones, written by whatwins."
    if result.funnel and not result.sections:
        if (variant := variant_name(result)) and result.settings["variant"] != "standard":
            yield f"We studied the variant {variant}."
        ends = {"from": result.settings.get("since"), "up to": result.settings.get("until")}
        if bounds := [f"{word} {_day(end)}" for word, end in ends.items() if end]:
            yield f"We kept the {noun(result)}s {' '.join(bounds)}."
        yield account(result)
        if ratings.are_computed(result) and result.study in STUDIES and "rating_method" not in result.tables:
            yield ratings.how_computed(result)


def software(result: Result) -> str:
    seed = f", with the seed {result.settings['seed']}" if "seed" in result.settings else ""
    return f"We used whatwins {__version__}{seed}."


def _sources(result: Result) -> str:
    names = list(dict.fromkeys(source.name for source in result.provenance.sources))
    if not names:
        return ""
    named = listed(names) if len(names) <= _MOST_SOURCES_NAMED else abridged(names, _MOST_SOURCES_NAMED)
    dates = ""
    if period := result.provenance.period:
        # A date that lacks its day or its month is kept as the first of them, so a long span goes by years.
        is_long = period[1].year - period[0].year > _MOST_YEARS_BY_THE_DAY
        first, last = (str(day.year) if is_long else _day(day) for day in period)
        dates = f"; their dates run from {first} to {last}" if first != last else f"; their date is {first}"
    return f"The {noun(result)}s came from {named}{dates}."


def _day(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"
