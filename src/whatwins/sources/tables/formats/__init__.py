"""Rows from each kind of file that holds a table, and from data frames."""

ROWS_PER_RUN = 50_000
CHARACTERS_PER_RUN = 16_000_000
