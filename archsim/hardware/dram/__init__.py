"""DRAM and its controller."""
