"""Find whose games a source holds, in memory that does not grow with it."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.store.parts import split_by
from whatwins.games.store.records import OWNERS_PERCENT

_NAMES_KEPT = 50


class OwnerTally:
    """Counts the commonest names of each batch. An owner is among those wherever it can matter."""

    def __init__(self, games: int = 0, commonest: Iterable[tuple[str, str, int]] = ()) -> None:
        self._games = games
        self._counts = Counter({(site, name): count for site, name, count in commonest})

    @property
    def commonest(self) -> list[tuple[str, str, int]]:
        """Sites, names and counts, from which a later tally can go on."""
        return [(*player, count) for player, count in self._counts.most_common(_NAMES_KEPT)]

    def add(self, games: pa.Table) -> None:
        self._games += len(games)
        for site, of_site in split_by(games.select(["site", "white", "black"]), "site"):
            white, black = of_site["white"], of_site["black"]
            others = black.filter(pc.not_equal(white, black).fill_null(True))
            tally = pc.value_counts(pa.chunked_array(white.chunks + others.chunks, pa.string()).drop_null())
            commonest = tally.take((-tally.field("counts").to_numpy()).argsort(kind="stable")[:_NAMES_KEPT])
            for name, count in zip(*(field.to_pylist() for field in commonest.flatten()), strict=True):
                self._counts[site, name] += count
        if len(self._counts) > 10 * _NAMES_KEPT:
            self._counts = Counter(dict(self._counts.most_common(_NAMES_KEPT)))

    @property
    def owner(self) -> tuple[str, str] | None:
        """The site and commonest spelling of the one player in 95% of the games. A match has none."""
        totals: Counter[tuple[str, str]] = Counter()
        spellings: dict[tuple[str, str], tuple[str, str]] = {}
        for (site, name), count in self._counts.most_common():
            if name.strip("? "):
                totals[site, name.lower()] += count
                spellings.setdefault((site, name.lower()), (site, name))
        owners = [player for player, count in totals.items() if 100 * count >= OWNERS_PERCENT * self._games]
        return spellings[owners[0]] if len(owners) == 1 else None
