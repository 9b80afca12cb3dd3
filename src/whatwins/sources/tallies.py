"""What an import has seen of one source so far, in memory that does not grow with it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import CODED_SCHEMA, MOVE_COLUMNS, conformed, split_by, with_columns
from whatwins.games.store.records import OWNERS_PERCENT, Checksum, Problem, SourceRecord
from whatwins.games.store.results_only import Numbering
from whatwins.sources.checksums import GamesChecksum
from whatwins.sources.files.finding import FileSource
from whatwins.sources.source import Batch, Place, ReadOptions, Source
from whatwins.text import counted

_NAMES_KEPT = 50

# In Antichess the side that cannot move wins, and in Racing Kings either side may have moved last.
_WON_BY_LAST_MOVE = pa.array(
    ["standard", "chess960", "crazyhouse", "atomic", "king-of-the-hill", "three-check"]
)
# Honest files have a few: a result typed the wrong way round, or a flag that fell in a dead position.
_SHARE_TOLERATED = 0.02

_DAMAGE_LISTED = 100


class OwnerTally:
    """Finds whose games they are from the commonest names of each batch.

    An owner is among those wherever it can matter.
    """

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


@dataclass
class Contradictions:
    """Games whose result is not the one on the board: the sign of moves that belong to other games."""

    checked: int = 0
    contradicted: int = 0

    def add(self, games: pa.Table) -> None:
        if games["ended_on_board"].null_count == len(games):
            return
        ended = games.select(["variant", "score", "plies", "start_fen"]).filter(games["ended_on_board"])
        score = ended["score"].to_numpy()
        checked = np.isin(score, (0, 1)) & pc.is_in(ended["variant"], _WON_BY_LAST_MOVE).to_numpy()
        black_began = pc.match_substring(ended["start_fen"], " b ").fill_null(False).to_numpy()
        white_moved_last = (ended["plies"].to_numpy() + black_began) % 2
        self.checked += int(checked.sum())
        self.contradicted += int((checked & (score != white_moved_last)).sum())

    def warnings(self, source: str) -> list[str]:
        if self.contradicted <= _SHARE_TOLERATED * self.checked:
            return []
        return [
            f"{source}: in {self.contradicted:,} of the {self.checked:,} games that were won on the board, "
            "the result names the loser as the winner. The moves may belong to other games, and then nothing "
            "that rests on moves can be trusted. Mend the file, or import it with --headers-only."
        ]


class SourceProgress:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.games = self.damaged = self.skipped = 0
        self.damage: list[Problem] = []
        self.warnings: dict[str, None] = {}
        self.receipt: dict[tuple[str, str, str], None] = {}
        self.players = OwnerTally()
        self.contradictions = Contradictions()
        self.place: Place | None = None
        self.numbering = Numbering((source.fingerprint or source.name) if options.overlap == "add" else None)
        self.contests: list[pa.Table] = []  # those of an export
        self.checksum: Checksum | None = None  # of the whole file
        is_whole_file = options.max_games is None and (source.fingerprint or isinstance(source, FileSource))
        self.games_checksum = None if is_whole_file else GamesChecksum()

    def resume(self, stopped: SourceRecord) -> None:
        """Go on from where an import was stopped, if all that this one would store before there is stored."""
        is_alike = stopped.headers_only == self.options.headers_only and self.options.max_games is None
        if stopped.bookmark and is_alike and not stopped.lost:
            self.games, self.damaged, self.skipped = stopped.games, stopped.damaged, stopped.skipped
            self.damage, self.warnings = list(stopped.damage), dict.fromkeys(stopped.warnings)
            self.players = OwnerTally(stopped.games, stopped.bookmark["players"])
            self.receipt = dict.fromkeys(stopped.receipt)
            self.contradictions = Contradictions(*stopped.bookmark["contradictions"])
            self.place = Place(**stopped.bookmark["place"])

    def take(self, batch: Batch) -> pa.Table:
        room = None if self.options.max_games is None else self.options.max_games - self.games
        games = as_imported(batch.games.slice(0, room), self.options)
        if batch.checksum:
            self.checksum = Checksum(batch.checksum, "file")
        if self.games_checksum:
            self.games_checksum.add(games)
        games = self.numbering.with_own_keys(games)
        if games["contest"].null_count < len(games) and games["key"].null_count == 0:
            self.contests.append(conformed(games.filter(games["contest"].is_valid())))
            games = games.filter(games["contest"].is_null())
        self.games += len(games)
        if len(games) or batch.problems:
            self.place = batch.end
        self.players.add(games)
        self.contradictions.add(games)
        self.warnings |= dict.fromkeys(batch.warnings)
        self.receipt |= dict.fromkeys(batch.receipt)
        for problem in batch.problems:
            self.skipped += problem.skipped
            self.damaged += not problem.skipped
            if (self.skipped if problem.skipped else self.damaged) <= _DAMAGE_LISTED:
                self.damage.append(problem)
        return games

    def record(self, *, finished: bool) -> SourceRecord:
        limit, bookmark = self.options.max_games, None
        # A later run could not know what these two had seen.
        must_start_again = self.numbering.has_begun or bool(self.contests)
        if self.place and not finished and limit is None and not must_start_again:
            bookmark = {
                "place": self.place._asdict(),
                "players": self.players.commonest,
                "contradictions": astuple(self.contradictions),
            }
        # With a bookmark the tally goes on, and its warning would be outdated.
        contradictions = [] if bookmark else self.contradictions.warnings(self.source.name)
        if twins := self.numbering.timed_twins:
            contradictions.append(
                f"{self.source.name} has {counted(twins, 'game')} without moves or an id, with the players, "
                "result and very start of another. Each counts; if they are copies, remove them."
            )
        of_games = Checksum(self.games_checksum.finish(), "games") if self.games_checksum else None
        return SourceRecord(
            name=self.source.name,
            games=self.games,
            owner=self.players.owner,
            # So that a source whose contests are then refused is not taken for done.
            fingerprint=None if self.contests else self.source.fingerprint,
            finished=finished,
            headers_only=self.options.headers_only,
            limited=limit is not None and self.games + self.skipped >= limit,
            damaged=self.damaged,
            skipped=self.skipped,
            damage=tuple(self.damage),
            warnings=(*self.warnings, *contradictions),
            receipt=tuple(self.receipt),
            bookmark=bookmark,
            undated_results=self.numbering.undated,
            checksum=self.checksum or of_games,
        )


def as_imported(games: pa.Table, options: ReadOptions) -> pa.Table:
    games = conformed(games, CODED_SCHEMA)
    if not options.headers_only:
        return games
    unread = pc.if_else(
        games["content_key"].is_valid(), pc.coalesce(games["moves"], games["unread_moves"]), None
    )
    return conformed(with_columns(games, unread_moves=unread).drop_columns(MOVE_COLUMNS), CODED_SCHEMA)
