"""Any position of the selected games: its moves, their values and its latest games."""
