"""What is anything in a position worth? `engine` fits the terms, and `pieces` is a preset of it."""
