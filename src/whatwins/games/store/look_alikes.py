"""Games without an id: which are copies of one game, and which only look alike.

Such a game arrives with its `content_key` as its key: a hash of its players, start, round, result and moves.
Two with one content are copies, unless they are short and a detail that both give differs. Then the later
gets a new key.
A game that was cut short gives way to a longer one with the same `pairing_key`: players, start and round.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.keys import hashed_ids, hashed_keys
from whatwins.games.schema import FORMAT_VERSION, SITES, conformed, flags_of, numbers_of, only, with_columns
from whatwins.games.store.copies import KeySet
from whatwins.games.store.parts import ORDINARY_PLIES, Part, each_row

DETAILS = [
    *("variant", "start_fen", "event", "time_control", "rated", "termination", "duration"),
    *("white_rating", "black_rating", "white_rating_change", "black_rating_change"),
    *("white_title", "black_title"),
]
_KEYS = ["key", "content_key", "pairing_key", "cut_short"]
LOOK_ALIKE_COLUMNS = [*_KEYS, "game_id", "score", "moves", "unread_moves", "other_tags", "format", *DETAILS]
# The same moves from another start are another game, however many they are.
_OF_THE_START = ("variant", "start_fen")

_TAG = re.compile(r'\[\s*([^"\[\]]+?)\s*"(.*?)"\s*\]')
_NO_LETTERS = re.compile(r"[\W_]")
# These tags describe a copy, not the game.
TAGS_OF_THE_COPY = re.compile(r"annotator|source|plycount|(?:sub)?variation|setup|importdate")
# These details are not final until the game is over.
_OF_THE_ENDING = re.compile(r"termination|duration|_change|end(date|time)|position|result")


@dataclass(eq=False)
class Game:
    """A game and all that its copies say. `rows` are those of the copies among the arrivals."""

    key: int
    moves: bytes
    details: dict[str, Any]
    is_stored: bool
    game_id: str = ""
    pairing_key: int | None = None
    score: float | None = None
    cut_short: bool = False
    rows: list[int] = field(default_factory=list)

    def agrees_with(self, details: dict[str, Any]) -> bool:
        return all(self.details.get(name, value) == value for name, value in details.items())

    def continues(self, other: "Game") -> bool:
        """Whether it is a later state of the other game. Its moves must begin with the other's."""
        if other.score is None:
            return self.score is not None or len(self.moves) > len(other.moves)
        return self.score == other.score and len(self.moves) > len(other.moves)


class LookAlikes:
    """Games that only details tell apart. There may be thousands, hence the index."""

    def __init__(self) -> None:
        self.games: dict[int, Game] = {}
        self._by_detail: defaultdict[tuple[str, Any], list[Game]] = defaultdict(list)
        self._games_giving: Counter[str] = Counter()

    def add(self, game: Game) -> None:
        self.games[game.key] = game
        self._index(game, game.details)

    def agreeing(self, details: dict[str, Any]) -> list[Game]:
        shortlists = [
            self._by_detail.get((name, value), [])
            for name, value in details.items()
            if self._games_giving[name] == len(self.games)
        ]
        candidates = min(shortlists, key=len, default=self.games.values())
        return [game for game in candidates if game.agrees_with(details)]

    def merge(self, copy: Game) -> bool:
        """Join it to the game that it has most in common with, unless it differs from all."""
        agreeing = self.agreeing(copy.details)
        if not agreeing and len(copy.moves) >= 2 * ORDINARY_PLIES:
            agreeing = self.agreeing({name: copy.details[name] for name in _OF_THE_START})
        if agreeing:
            game = max(agreeing, key=lambda game: len(game.details.keys() & copy.details))
            self._index(game, {name: one for name, one in copy.details.items() if name not in game.details})
            game.details = copy.details | game.details
            game.cut_short &= copy.cut_short
            game.rows += copy.rows
        return bool(agreeing)

    def _index(self, game: Game, details: dict[str, Any]) -> None:
        self._games_giving.update(details.keys())
        for detail in details.items():
            self._by_detail[detail].append(game)


class Keyed(NamedTuple):
    games: pa.Table
    giving_way: list[int]  # the keys of games, stored or among these, that a longer copy replaces


def with_final_keys(arrivals: pa.Table, parts: Sequence[Part], *, adds_look_alikes: bool = True) -> Keyed:
    """One site's games, where copies share a key and games that only look alike do not.

    Unless it `adds_look_alikes`, an arrival that looks like a stored game is taken for its copy.
    """
    has_content_key = flags_of(arrivals["content_key"].is_valid())
    rows = np.flatnonzero(has_content_key)
    if not len(rows):
        return Keyed(arrivals, [])
    arriving = only(conformed(arrivals).select(LOOK_ALIKE_COLUMNS), has_content_key)
    games = pa.concat_tables([*_related(parts, arriving), arriving])
    rows = np.append(np.full(len(games) - len(rows), -1), rows)
    doubtful = _doubtful(games)
    distinct = _distinct(
        games.filter(doubtful), rows[doubtful].tolist(), arrivals["site"][0].as_py(), adds_look_alikes
    )
    keys, ids = arrivals["key"].to_numpy().copy(), np.full(len(arrivals), None)
    for game in distinct:
        keys[game.rows], ids[game.rows] = game.key, game.game_id
    ids = pc.coalesce(pa.array(ids, pa.string()), arrivals["game_id"])
    return Keyed(with_columns(arrivals, key=keys, game_id=ids), [game.key for game in _giving_way(distinct)])


def _related(parts: Sequence[Part], arriving: pa.Table) -> Iterator[pa.Table]:
    """The stored games that share a content with an arrival, or a pairing if either is cut short."""
    pairings = numbers_of(arriving["pairing_key"])
    with_content, with_pairing = KeySet(_contents(arriving)), KeySet(pairings)
    with_cut_pairing = KeySet(pairings[flags_of(arriving["cut_short"])])
    for part in parts:
        stored = part.read(_KEYS)
        pairings = numbers_of(stored["pairing_key"])
        related = with_content.holds(_contents(stored)) | with_cut_pairing.holds(pairings)
        related |= with_pairing.holds(pairings) & flags_of(stored["cut_short"])
        if related.any():
            yield part.read(LOOK_ALIKE_COLUMNS).filter(related)


def _doubtful(games: pa.Table) -> np.ndarray:
    """Marks the games for which equal keys may not be the whole answer. Most files have none."""
    contents, pairings = _contents(games), numbers_of(games["pairing_key"])
    order = np.argsort(contents, kind="stable")
    is_repeat = contents[order[1:]] == contents[order[:-1]]
    later, earlier = order[1:][is_repeat], order[:-1][is_repeat]
    differs = np.zeros(len(later), bool)
    for name in ("key", "other_tags", *DETAILS):
        one, other = games[name].take(later), games[name].take(earlier)
        differs |= flags_of(pc.coalesce(pc.not_equal(one, other), pc.xor(one.is_null(), other.is_null())))
    with_cut_pairing = KeySet(pairings[flags_of(games["cut_short"])]).holds(pairings)
    return KeySet(np.append(contents[later[differs]], contents[with_cut_pairing])).holds(contents)


def _distinct(games: pa.Table, rows: list[int], site: str, adds_look_alikes: bool) -> list[Game]:
    """Stored games, whose row is -1, come first and stay as they are."""
    by_content: defaultdict[int, LookAlikes] = defaultdict(LookAlikes)
    for row, content, fields in zip(rows, _contents(games).tolist(), each_row(games), strict=True):
        moves = fields["moves"] or fields["unread_moves"] or b""
        game = Game(fields["key"], moves, details_of(fields), is_stored=row < 0)
        game.game_id, game.pairing_key = fields["game_id"], fields["pairing_key"]
        game.score, game.cut_short = fields["score"], bool(fields["cut_short"])
        look_alikes = by_content[content]
        if not game.is_stored:
            game.rows.append(row)
            if look_alikes.merge(game):
                continue
            first = look_alikes.games.get(content)
            if not adds_look_alikes and first and first.is_stored:
                first.rows.append(row)
                continue
        while game.key in look_alikes.games:
            ids = hashed_ids([pa.array([ascii(sorted(game.details.items()))])], np.array([game.key]))
            game.game_id, game.key = ids[0].as_py(), int(hashed_keys(ids, np.array([SITES.index(site)]))[0])
        look_alikes.add(game)
    return [game for look_alikes in by_content.values() for game in look_alikes.games.values()]


def details_of(fields: dict[str, Any]) -> dict[str, Any]:
    """What a game's `DETAILS` and `other_tags` give, in one spelling."""
    details = {name: fields[name] for name in DETAILS}
    if fields["format"] != FORMAT_VERSION:  # Another release may have read the same text otherwise.
        details |= dict.fromkeys(("termination", "duration", "time_control"))
    details["start_fen"] = details["start_fen"] or "the usual start"
    for name, value in _TAG.findall((fields["other_tags"] or b"").decode(errors="replace")):
        name = _NO_LETTERS.sub("", name.lower())
        if not TAGS_OF_THE_COPY.match(name) and value != "?":
            details[f"tag {name}"] = value
    return {
        name: value.strip().casefold() if isinstance(value, str) and name != "start_fen" else value
        for name, value in details.items()
        if value is not None
    }


def _giving_way(games: Iterable[Game]) -> Iterator[Game]:
    by_pairing = defaultdict(list)
    for game in sorted(games, key=lambda game: game.moves):
        by_pairing[game.pairing_key].append(game)
    for pairing in by_pairing.values():
        # One with a result and no moves is for results_only.py to judge.
        for cut in (game for game in pairing if game.cut_short and (game.moves or game.score is None)):
            lasting = {name: value for name, value in cut.details.items() if not _OF_THE_ENDING.search(name)}
            for place in range(bisect_left(pairing, cut.moves, key=lambda game: game.moves), len(pairing)):
                longer = pairing[place]
                if not longer.moves.startswith(cut.moves):
                    break
                if longer.continues(cut) and longer.agrees_with(lasting):
                    # So that it cannot also take the place of a game that differs from this one.
                    longer.details |= lasting
                    yield cut
                    break


def _contents(games: pa.Table) -> np.ndarray:
    """A game that was read back from an export, or migrated, may have only its key."""
    return numbers_of(pc.coalesce(games["content_key"], games["key"]))
