"""Scanning a game's tags."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whatwins.sources.pgn import lexing, wide_reads
from whatwins.sources.pgn.lexing import OPEN_TAG, QUOTE, SOUND, SPACE, Bytes, is_line_end, step
from whatwins.sources.pgn.wide_reads import LANES, byte_at, first_lane, lanes_below, lanes_equal, word_at

Numbers = NDArray[np.int64]

# The columns of `spans`, which has a row for each wanted tag. START is 0 when the game lacks the tag.
START, STOP, ESCAPED = range(3)
# Those of a name table: the name's two words in lower case, and its number among the wanted tags.
_LOW, _HIGH, _TAG = range(3)
UNWANTED = -1
# The wanted tags begin with these.
EVENT, WHITE, BLACK, SITE, TERMINATION, RESULT = range(6)
# The last rows of `spans` are for text that is no one tag.
PROFILE, LAST_COMMENT, OTHER_TAGS = range(-3, 0)

_SLOTS = 256
_SPREAD = 0x2545F4914F6CDD1D
_LOWER_CASE = 0x2020202020202020
_APOSTROPHE = ord("'")
_PROFILE_COMMAND, _ADDRESS = (int.from_bytes(word, "little") for word in (b"[%evp", b"https://"))


def name_table(names: Sequence[str]) -> Numbers:
    """A hash table of the wanted tags' names, of at most 15 letters each."""
    table = np.full((_SLOTS, 3), UNWANTED, np.int64)
    for tag, name in enumerate(names):
        low, high = map(int, np.frombuffer(name.lower().encode().ljust(16, b"\0"), "<i8"))
        slot = ((low + high) * _SPREAD >> 56) % _SLOTS
        while table[slot, _TAG] != UNWANTED:
            slot = (slot + 1) % _SLOTS
        table[slot] = low, high, tag
    return table


@step
def _tag_named(text: Bytes, at: int, length: int, names: Numbers) -> int:
    if length > 15:
        return UNWANTED
    low = (word_at(text, at) | _LOWER_CASE) & ((1 << 8 * length) - 1 if length < 8 else -1)
    high = (word_at(text, at + 8) | _LOWER_CASE) & ((1 << 8 * max(length - 8, 0)) - 1)
    slot = ((low + high) * _SPREAD >> 56) & (_SLOTS - 1)
    while names[slot, _TAG] != UNWANTED and (names[slot, _LOW] != low or names[slot, _HIGH] != high):
        slot = (slot + 1) & (_SLOTS - 1)
    return names[slot, _TAG]


@step
def _quoted_value(text: Bytes, start: int, end: int) -> tuple[int, int, int]:
    """Where a value stops, where its tag does, and its damage. Writers often leave quotes unescaped."""
    at, stop, after = start, 0, 0
    while at < end:
        if at - start > lexing.MAX_TAG_BYTES:
            return start, lexing.line_end(text, at, end), lexing.LONG_TAG
        byte = byte_at(text, at)
        if byte == QUOTE:
            bracket = lexing.skip_spaces(text, at + 1, end)
            if byte_at(text, bracket) == lexing.CLOSE_TAG:
                stop, after = at, bracket + 1
                following = byte_at(text, lexing.skip_spaces(text, after, end))
                opens_more = following in (OPEN_TAG, lexing.OPEN_COMMENT, lexing.STAR)
                if following <= SPACE or lexing.is_digit(following) or opens_more:
                    break
        elif is_line_end(byte):
            wrapped = lexing.next_line(text, at, end)
            if after or byte_at(text, wrapped) == OPEN_TAG or byte_at(text, wrapped) <= SPACE:
                break
            at = wrapped - 1
        elif lexing.opens_tag(text, at, end) and byte_at(text, lexing.name_end(text, at + 1)) == SPACE:
            if after:
                break
            return start, at, lexing.BROKEN_TAG
        at += 1
    return (stop, after, SOUND) if after else (start, lexing.line_end(text, start, end), lexing.BROKEN_TAG)


@step
def _unquoted_value(text: Bytes, start: int, end: int) -> tuple[int, int, int, int]:
    """As `_quoted_value`, after where the value starts."""
    stop = lexing.bracket_end(text, start, end)
    if stop - start > lexing.MAX_TAG_BYTES:
        return start, start, stop, lexing.LONG_TAG
    if byte_at(text, stop) != lexing.CLOSE_TAG or byte_at(text, stop - 1) == QUOTE:
        return start, start, lexing.line_end(text, stop, end), lexing.BROKEN_TAG
    if stop - start > 1 and byte_at(text, start) == _APOSTROPHE == byte_at(text, stop - 1):
        return start + 1, stop - 1, stop + 1, SOUND
    return start, stop, stop + 1, SOUND


@step
def _plain_tag(text: Bytes, at: int) -> tuple[int, int]:
    """Where the value starts and stops in a tag that is written by the book and ends its line; else zeros."""
    start = at + first_lane(lanes_below(text, at, QUOTE + 1)) + 2
    if word_at(text, start - 2) & 0xFFFF != SPACE | QUOTE << 8:
        return 0, 0
    stop, length = start, LANES
    while length == LANES and stop - start < lexing.MAX_TAG_BYTES - LANES:
        unusual = lanes_equal(text, stop, lexing.BACKSLASH) | lanes_below(text, stop, SPACE)
        length = first_lane(lanes_equal(text, stop, QUOTE) | unusual)
        stop += length
    ending = word_at(text, stop)
    if ending & 0xFFFF == QUOTE | lexing.CLOSE_TAG << 8 and is_line_end(ending >> 16 & 0xFF):
        return start, stop
    return 0, 0


@step
def _same_value(text: Bytes, start: int, stop: int, other_start: int, other_stop: int) -> bool:
    while start < stop and other_start < other_stop and byte_at(text, start) == byte_at(text, other_start):
        start += 1
        other_start += 1
    return start == stop and other_start == other_stop


@step
def _interrupts_tags(text: Bytes, at: int, end: int, names: Numbers, spans: Numbers) -> bool:
    """Whether more of this game's tags follow the line here, which is then no move text."""
    if lexing.is_digit(byte_at(text, at)) or byte_at(text, at) == lexing.STAR:
        return False
    at = lexing.next_line(text, at, end)
    if not lexing.opens_tag(text, at, end):
        return False
    tag = _tag_named(text, at + 1, lexing.name_end(text, at + 1) - at - 1, names)
    return tag == UNWANTED or (tag != EVENT and spans[tag, START] == 0)


@step
def _find_profile(text: Bytes, at: int, end: int, spans: Numbers) -> None:
    """ChessBase's evaluations of the whole game, in a comment before the moves."""
    while at < end and word_at(text, at) & 0xFFFFFFFFFF != _PROFILE_COMMAND:
        at += 1
    stop = at
    while stop < end and byte_at(text, stop) != lexing.CLOSE_TAG:
        stop += 1
    if stop < end:
        spans[PROFILE, START], spans[PROFILE, STOP] = at, stop


@step
def scan_tags(text: Bytes, at: int, end: int, names: Numbers, spans: Numbers) -> tuple[int, int, int, bool]:
    """Fill `spans`. Gives where the tags stop, their damage, its place, and whether the next game follows."""
    for tag in range(len(spans)):
        spans[tag, START] = 0
    damage, damaged_at = SOUND, at
    first_tag, gap, line_ends = UNWANTED, 0, 0
    while at < end:
        byte = byte_at(text, at)
        fault, line = SOUND, at
        if is_line_end(byte):
            at += 2 if byte == lexing.RETURN and byte_at(text, at + 1) == lexing.NEWLINE else 1
            line_ends += 1
        elif byte == OPEN_TAG:
            if line_ends > 1:
                gap = at
            line_ends = 0
            start, stop = _plain_tag(text, at)
            escaped = start == 0
            if escaped:
                name = lexing.skip_spaces(text, at + 1, end)
                length = lexing.name_end(text, name) - name
                start = lexing.skip_spaces(text, name + length, end)
                if byte_at(text, start) == QUOTE:
                    start += 1
                    stop, at, fault = _quoted_value(text, start, end)
                else:
                    start, stop, at, fault = _unquoted_value(text, start, end)
                if not lexing.is_letter(byte_at(text, name)) and byte_at(text, name) != lexing.PERCENT:
                    fault = max(fault, lexing.BROKEN_TAG)
            else:
                name, length, at = at + 1, start - at - 3, stop + 2
            tag = _tag_named(text, name, length, names)
            if tag != UNWANTED:
                is_repeated = spans[tag, START] != 0 and (gap != 0 or tag in (first_tag, EVENT))
                opens_block = tag == EVENT and gap == line and first_tag != UNWANTED
                opens_block = opens_block and byte_at(text, lexing.next_line(text, at, end)) == OPEN_TAG
                if is_repeated or opens_block:
                    # A game without move text: the next began at the blank line, if there was one.
                    following = gap if gap else line
                    for other in range(len(spans)):
                        if spans[other, START] > following:
                            spans[other, START] = 0
                    return following, damage if damaged_at < following else SOUND, damaged_at, True
                if spans[tag, START] and not _same_value(
                    text, start, stop, spans[tag, START], spans[tag, STOP]
                ):
                    fault = max(fault, lexing.REPEATED_TAG)
                spans[tag, START], spans[tag, STOP], spans[tag, ESCAPED] = start, stop, escaped
                if first_tag == UNWANTED:
                    first_tag = tag
            elif word_at(text, start) == _ADDRESS:
                # It may be that of a study, so the other tags are wanted even in a game with an id.
                spans[OTHER_TAGS, START] = start
        elif byte == lexing.OPEN_COMMENT:
            at, fault = lexing.skip_comment(text, at, end)
            if fault != SOUND:
                return line, damage, damaged_at, False
            _find_profile(text, line, at, spans)
        elif byte in (lexing.SEMICOLON, lexing.PERCENT):
            at, line_ends = lexing.line_end(text, at, end), 0
        elif lexing.skip_spaces(text, at, end) > at:
            at = lexing.skip_spaces(text, at, end)
        elif line_ends < 2 and _interrupts_tags(text, at, end, names, spans):
            at, fault, line_ends = lexing.line_end(text, at, end), lexing.BROKEN_TAG, 0
        else:
            break
        if fault > damage:
            damage, damaged_at = fault, line
    return at, damage, damaged_at, False


@step
def copy_other_tags(text: Bytes, at: int, stop: int, names: Numbers, target: Bytes, to: int) -> int:
    """Copy the unwanted tags in `text[at:stop]` as they stand. Gives where the copy stops."""
    is_copying = False
    while at < stop:
        byte = byte_at(text, at)
        if byte == OPEN_TAG and lexing.opens_tag(text, at, stop):
            name = lexing.skip_spaces(text, at + 1, stop)
            is_copying = _tag_named(text, name, lexing.name_end(text, name) - name, names) == UNWANTED
        if is_copying and byte >= SPACE:
            wide_reads.put_byte(target, to, byte)
            to += 1
        at += 1
    return to


@step
def copy_unescaped(text: Bytes, at: int, stop: int, target: Bytes, to: int) -> int:
    """Copy a value without its escapes, joining wrapped lines. Gives where the copy stops."""
    while at < stop:
        byte = byte_at(text, at)
        if byte == lexing.BACKSLASH and at + 1 < stop and byte_at(text, at + 1) in (QUOTE, lexing.BACKSLASH):
            at += 1
            byte = byte_at(text, at)
        at = lexing.next_line(text, at, stop) if is_line_end(byte) else at + 1
        target[to] = max(byte, SPACE)
        to += 1
    return to
