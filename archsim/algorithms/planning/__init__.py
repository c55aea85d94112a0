"""Motion planners."""
