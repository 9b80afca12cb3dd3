"""Rows from each kind of file that holds a table, and from data frames."""

ROWS_PER_RUN = 50_000
CHARACTERS_PER_RUN = 16_000_000
CHARACTERS_A_CELL = 30  # besides its own: what Python spends on a short text, or a tag on its name
