"""Tables with a game of chess in each row."""
