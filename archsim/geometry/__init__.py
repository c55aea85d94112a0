"""Robots, worlds and exact collision tests."""
