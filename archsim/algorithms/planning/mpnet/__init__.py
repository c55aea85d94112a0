"""MPNet, the neural motion planner of Qureshi et al. Only `training` needs torch."""
