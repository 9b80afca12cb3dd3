"""Every study that the games support."""
