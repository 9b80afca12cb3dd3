"""The methods of `worth`."""

from collections.abc import Iterator

from whatwins.render.methods import regression
from whatwins.result import Result
from whatwins.text import listed


def sentences(result: Result) -> Iterator[str]:
    settings = result.settings
    yield regression.snapshot(result)
    yield from regression.fit(result, f"the terms {listed(regression.own_terms(result))}, with an intercept")
    own = [term for term in settings["term"] if "=" in term]
    yield f"We defined {'; '.join(own)}." if own else ""
    yield "A built-in term is White's number less Black's."
    yield regression.within_players(result)
    if settings["by"]:
        yield f"The model was also fitted in groups by {settings['by']}, and Cochran's test compared them."
    if settings["squares"]:
        yield (
            f"For the {listed(settings['squares'])}, each square's departure from the piece's usual worth "
            "had a normal prior, whose spread and likeness between neighbours were fitted to the games."
        )
