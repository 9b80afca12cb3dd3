"""Give a result what a referee needs: its command, its sources with their checksums, and its methods."""

import hashlib
from dataclasses import replace

from whatwins.games.store.manifest import MANIFEST, Store, with_retries
from whatwins.games.store.records import Checksum, SourceRecord
from whatwins.result import Provenance, Result, SourceRead, short_name
from whatwins.sources.tables.rows import LEFT_OUT


def recorded(result: Result, command: str, store: Store) -> Result:
    """`store` holds the games that the `command` read."""
    sources = [
        SourceRead(short_name(record.name), record.games, *record.checksum, record.whole, _columns(record))
        for record in store.sources
        if record.games and record.checksum
    ]
    days = [moment.date() for part in store.parts for moment in (part.earliest, part.latest) if moment]
    period = (min(days), max(days)) if days else None
    return with_provenance(result, Provenance(command, tuple(sources), period))


def _columns(record: SourceRecord) -> tuple[tuple[str, str], ...]:
    """Those of a table of chess are known by their titles."""
    receipt = record.receipt if record.table else ()
    return tuple(dict.fromkeys((title, role) for _, title, role in receipt if role != LEFT_OUT))


def with_provenance(result: Result, provenance: Provenance) -> Result:
    """Its sections too. The methods come with it, since they name the sources."""
    from whatwins.render.methods import with_methods

    sections = [with_provenance(section, provenance) for section in result.sections]
    # A report's command has always been among its settings.
    settings = {**result.settings, "command": provenance.command} if sections else result.settings
    return with_methods(replace(result, provenance=provenance, sections=sections, settings=settings))


def with_checksums(store: Store) -> Store:
    """A source that has none, as in an earlier format, gets that of the manifest, which names every part."""
    if all(record.checksum for record in store.sources):
        return store
    manifest = with_retries((store.path / MANIFEST).read_bytes)
    checksum = Checksum(hashlib.sha256(manifest).hexdigest(), "store")
    records = [replace(record, checksum=record.checksum or checksum) for record in store.sources]
    return replace(store, sources=tuple(records))
