"""From a game's tags, whatever their source, to the columns of the table of games."""
