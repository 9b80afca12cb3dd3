from whatwins.render.view import Column, TableView

TABLES = {
    "findings": TableView("Findings", on_page=False),
    "truth": TableView(
        "The truth beside each estimate, in Elo",
        (
            Column("study"),
            Column("model"),
            Column("term"),
            Column("true_elo", "Truth", ".2f"),
            Column("elo", "Estimate", ".2f"),
            Column("elo_lower", "95% interval", ".2f", "elo_upper"),
            Column("holds_truth", "Holds"),
        ),
        terminal_rows=40,
    ),
}
