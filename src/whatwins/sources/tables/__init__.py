"""Tables as people save them, read as games of chess or as contests."""
