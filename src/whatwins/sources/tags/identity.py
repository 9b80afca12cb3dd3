"""Which site a game is from, its id there, and the 64-bit key that stands for both."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.keys import buffers, hashed_keys, texts_of_width
from whatwins.games.schema import SITES
from whatwins.sources.tags.text_columns import Coded, Tags, coded, known_text, plain
from whatwins.sources.tags.text_kernels import pack_ids

LICHESS, CHESSCOM, OTHER = range(len(SITES))

_HOST = r"(?i)^\s*(?:https?://)?(?:[a-z]+\.)?"
# A player's own address for a game has four more characters.
_LICHESS_GAME = _HOST + r"lichess\.org/(?P<id>[\w-]{8})(?:[\w-]{4})?(?:/white|/black|/)?(?:[#?].*)?\s*$"
_LICHESS_PAGES = (b"analysis", b"training", b"practice", b"streamer")
_CHESSCOM_GAME = _HOST + r"chess\.com/(?P<path>[a-z/#?=]*)(?P<id>\d+)"
# The Week in Chess writes "chess.com INT" on games with real names and FIDE ratings: those are `other`.
_LICHESS_ITSELF = _HOST + r"lichess(?:\.org)?/?\s*$"
_CHESSCOM_ITSELF = _HOST + r"chess\.com(?:/.*| iPhone| Android)?\s*$"


def sites_and_ids(tags: Tags) -> tuple[Coded[str], pa.Array]:
    """The id is null where the site gave none."""
    packed = _packed_ids(tags.plain("Site"), b"https://lichess.org/")
    if packed.all() and not np.isin(packed, [int.from_bytes(page) for page in _LICHESS_PAGES]).any():
        sites, ids = np.full(tags.rows, LICHESS, np.int32), texts_of_width(packed.byteswap(), 8)
    else:
        sites, ids = _from_any_address(tags)
    if "site" in tags.known:
        given = coded(tags.known["site"])
        for code, site in enumerate(SITES):
            sites[given.equals(site)] = code
    if "game_id" in tags.known:
        ids = pc.coalesce(known_text(tags.known["game_id"]), ids)
    return Coded(sites, list(SITES)), ids


def _from_any_address(tags: Tags) -> tuple[np.ndarray, pa.Array]:
    sites, ids = np.full(tags.rows, OTHER, np.int32), pa.nulls(tags.rows, pa.string())
    for addresses in (tags.plain(name) for name in ("Site", "Link") if name in tags):
        ids = pc.coalesce(ids, pc.if_else(pc.starts_with(addresses, "simulated:"), addresses, None))
        if not ids.null_count:
            break
        distinct = addresses.dictionary_encode()
        site_of, id_of = _read_addresses(distinct.dictionary)
        sites = np.where(sites == OTHER, site_of[distinct.indices.to_numpy()], sites)
        ids = pc.coalesce(ids, id_of.take(distinct.indices))
    if "LichessId" in tags:
        sites[np.asarray(known_text(tags.plain("LichessId")).is_valid())] = LICHESS
    # Elsewhere a GameId is some program's own number, which another file may use again.
    for name in ("LichessId", "GameId"):
        if name in tags:
            ids = pc.coalesce(ids, pc.if_else(sites == LICHESS, known_text(tags.plain(name)), None))
    return sites, ids


def _read_addresses(addresses: pa.Array) -> tuple[np.ndarray, pa.Array]:
    lichess = pc.struct_field(pc.extract_regex(addresses, _LICHESS_GAME), "id")
    lichess = pc.if_else(pc.is_in(lichess, pa.array(_LICHESS_PAGES, pa.string())), None, lichess)
    parts = pc.extract_regex(addresses, _CHESSCOM_GAME)
    path, number = pc.struct_field(parts, "path"), pc.struct_field(parts, "id")
    # Chess.com numbers its live and its daily games apart.
    daily = pc.binary_join_element_wise("daily", number, "/")
    chesscom = pc.case_when(
        pc.make_struct(pc.match_substring(path, "live"), pc.match_substring_regex(path, "daily|echess")),
        number,
        daily,
    )
    on_lichess = pc.or_(lichess.is_valid(), pc.match_substring_regex(addresses, _LICHESS_ITSELF))
    on_chesscom = pc.match_substring_regex(addresses, _CHESSCOM_ITSELF)
    sites = pc.if_else(on_lichess, LICHESS, pc.if_else(on_chesscom, CHESSCOM, OTHER))
    return sites.to_numpy().astype(np.int32), pc.coalesce(lichess, chesscom)


def keys_of(sites: Coded[str], ids: pa.Array) -> np.ndarray:
    """A Lichess id fits exactly, and is positive. Any other is hashed with its site, and is negative."""
    ids = plain(ids)
    keys = np.where(sites.codes == LICHESS, _packed_ids(ids, b""), 0)
    return keys if keys.all() else np.where(keys, keys, hashed_keys(ids, sites.codes))


def _packed_ids(texts: pa.Array, prefix: bytes) -> np.ndarray:
    packed = np.empty(len(texts), np.int64)
    pack_ids(*buffers(texts), np.frombuffer(prefix, np.uint8), packed)
    return packed
