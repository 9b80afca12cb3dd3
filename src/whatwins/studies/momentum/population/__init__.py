"""Fits to more players than the exact sampler is quick for, or than memory holds."""
