"""Who and what is in the games."""
