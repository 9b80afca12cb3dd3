"""Winner and loser effects: does the last result change the next one?"""
