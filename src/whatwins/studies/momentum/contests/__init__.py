"""The studies for a table of any repeated competition."""
