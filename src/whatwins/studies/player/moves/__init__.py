"""What the moves show: repeated mistakes, turning points, and the points of each phase."""
