"""Mappers, and the depth sequences that they read."""
