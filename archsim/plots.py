"""`from archsim import plots`: the figures. Importing this imports matplotlib."""

from archsim.report.plots import *  # noqa: F403
