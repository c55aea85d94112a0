"""Replay of a trace on a machine, and the pricing of what it counted."""
