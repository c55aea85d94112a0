"""What every other package needs: errors, units, time, files and the jit decorator."""
