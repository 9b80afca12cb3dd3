"""How an import is shown."""

from whatwins.render.view import Column, TableView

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
}
