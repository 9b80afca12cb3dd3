"""What players do around wins and losses: playing on, streaks, sessions and hours."""
