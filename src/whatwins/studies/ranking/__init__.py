"""Who is strongest, and who will win."""
