"""The limits of a PGN file, and the ways in which a game is damaged. Of several, the highest is reported."""

# Each is far above real use, and together they bound memory.
MAX_TAG_BYTES = 1 << 13
MAX_COMMENT_BYTES = 1 << 20
MAX_GAME_BYTES = 1 << 23
MAX_NESTING = 1000


(
    SOUND,
    REPEATED_TAG,
    BROKEN_TAG,
    NEVER_OPENED,
    UNCLOSED_VARIATION,
    UNCLOSED_COMMENT,
    STRAY_TEXT,
    NO_GAME,
    LONG_TAG,
    LONG_COMMENT,
    DEEP_NESTING,
) = range(11)

# These leave the main line shorter than it was written.
CUTS_MOVES = (NEVER_OPENED, UNCLOSED_VARIATION, UNCLOSED_COMMENT)
# From here up nothing is kept.
FIRST_FATAL = STRAY_TEXT

MESSAGES = {
    REPEATED_TAG: "a tag is given twice with different values; the last was taken",
    BROKEN_TAG: "a line among the tags cannot be read and was left out",
    NEVER_OPENED: "a variation or comment closes that was never opened",
    UNCLOSED_VARIATION: "a variation is never closed",
    UNCLOSED_COMMENT: "a comment is never closed",
    STRAY_TEXT: "text that belongs to no game was passed over",
    NO_GAME: "some tags have neither players nor moves",
    LONG_TAG: f"a tag is longer than the limit of {MAX_TAG_BYTES >> 10} KiB",
    LONG_COMMENT: f"a comment is longer than the limit of {MAX_COMMENT_BYTES >> 20} MiB",
    DEEP_NESTING: f"variations are nested deeper than the limit of {MAX_NESTING:,}",
}
