"""Readers that turn other simulators' inputs into traces."""
