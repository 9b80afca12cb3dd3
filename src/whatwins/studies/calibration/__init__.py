"""Do ratings predict results? White's advantage, the rating slope, and draws."""
