"""First moves, replies and the minimax tree, in Elo."""
