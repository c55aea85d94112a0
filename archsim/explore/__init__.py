"""Sweeps, what-ifs and other questions that take more than one run."""
