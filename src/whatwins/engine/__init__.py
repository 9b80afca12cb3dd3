"""A chess engine, run as a separate program, and Lichess's rules for what its evaluations mean."""
