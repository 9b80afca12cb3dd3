"""Tables of any other contest between two sides."""
