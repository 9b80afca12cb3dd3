"""The momentum study of games of chess."""
