"""`--compare`: groups of one player's games, side by side."""
