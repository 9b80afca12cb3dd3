"""One player's own report: everything from their side of the board."""
