"""One name for each person, in the view of the games. No stored row changes."""
