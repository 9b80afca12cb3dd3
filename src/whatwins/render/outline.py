"""What the page, the terminal and saved figures say first."""

from whatwins.games.schema import CONTEST
from whatwins.render.view import Chart
from whatwins.result import Result
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.text import counted

_MOST_SOURCES_NAMED = 3


def variant_name(result: Result) -> str:
    """Empty for contests, which have no variants."""
    variant = result.settings.get("variant")
    return "Standard chess" if variant == "standard" else DISPLAY_NAMES.get(str(variant), "")


def noun(result: Result) -> str:
    variants = {part.settings.get("variant") for part in result.sections or [result]}
    return "contest" if variants == {CONTEST} else "game"


def about(result: Result) -> list[str]:
    """The variant, the games and their source."""
    sources, simulated = result.origin
    named = ", ".join(sources[:_MOST_SOURCES_NAMED])
    if len(sources) > _MOST_SOURCES_NAMED:
        named += f" and {len(sources) - _MOST_SOURCES_NAMED:,} more"
    games = counted(result.games, f"simulated {noun(result)}" if simulated else noun(result))
    return list(filter(None, [variant_name(result), games, named and f"Source: {named}"]))


def chart_title(chart: Chart, result: Result) -> str:
    return f"{chart.title} (simulated {noun(result)}s)" if result.origin.simulated else chart.title


def main_warning(chart: Chart, result: Result) -> str:
    """That of the answer that the chart bears out, or else the study's first."""
    own = [answer.warning for answer in result.answers if chart.name in answer.charts and answer.warning]
    return next(iter([*own, *result.warnings]), "")
