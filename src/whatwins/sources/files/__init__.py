"""Finding files, and opening them whatever their packing or encoding."""
