"""Active players drawn at random."""
