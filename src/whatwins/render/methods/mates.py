"""The methods of `mates`."""

from collections.abc import Iterator

from whatwins.render.methods.references import PAV_ATOMIC
from whatwins.result import Result


def sentences(result: Result) -> Iterator[str]:
    yield (
        f"As Steven E. Pav proposed ({PAV_ATOMIC}), we listed the quick wins: games of at most "
        f"{result.settings['max_plies']:,} half-moves whose last move won by the rules, not by resignation "
        "or on time. Their shares have Wilson's 95% interval, which treats games as independent."
    )
    if len(result.tables.get("trend", ())):
        yield "The trend is a logistic regression of a quick win on the players' mean rating."
