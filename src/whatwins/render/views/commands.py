"""The tables of the commands that have no charts of their own: import, analyse, cohort, report and demo."""

from whatwins.render.view import MISSED, Column, TableView, estimate

TABLES = {
    "sources": TableView(
        "Sources",
        (
            Column("source"),
            Column("games", format=","),
            Column("damaged", format=","),
            Column("unreadable", format=","),
            Column("owner"),
        ),
        terminal_rows=20,
    ),
    "columns": TableView(
        "How the columns were read",
        (Column("source"), Column("column"), Column("role", "Taken for")),
        terminal_rows=80,
    ),
    "damage": TableView("Damaged games", (Column("file"), Column("line", format="d"), Column("message"))),
    "evaluators": TableView(
        "The selected games that have moves",
        (
            Column("variant"),
            Column("evaluated_by", "Evaluated by"),
            Column("games", format=","),
            Column("with_gaps", "Only in part", ","),
        ),
        terminal_rows=40,
    ),
    "players": TableView(
        "The players, in the order picked",
        (
            Column("player"),
            Column("title"),
            Column("rating", format="d"),
            Column("games"),
            Column("last_played", format="%Y-%m-%d"),
            Column("fetched", "Games fetched"),
        ),
        note="The rating is the latest in the games that they were picked from.",
        terminal_rows=40,
    ),
    "findings": TableView("Findings", on_page=False),
    "truth": TableView(
        "What was planted, and what was measured, in Elo",
        (
            Column("planted", "What"),
            Column("outcome", flag=MISSED),
            Column("true_elo", "Planted", "+z.2f"),
            estimate("elo", "Measured", "+z.2f", "elo_"),
        ),
        note="Found means that the interval holds the planted value. The paper model makes no allowance for "
        "good and bad days, so it is meant to be misled here, and is not counted.",
        terminal_rows=40,
        prepare=lambda rows: rows.sort_values("model", key=lambda models: models == "paper", kind="stable"),
    ),
}
