"""Games in the JSON of Lichess and Chess.com."""
