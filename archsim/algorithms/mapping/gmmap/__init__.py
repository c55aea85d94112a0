"""The mapper of "GMMap: Memory-Efficient Continuous Occupancy Map Using Gaussian Mixture Model"."""
