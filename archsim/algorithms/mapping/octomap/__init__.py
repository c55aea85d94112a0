"""OctoMap, with the data structures and the order of work of the OctoMap library."""
