"""Active players picked at random."""
