"""Rows from each kind of file that holds a table, and from data frames."""
