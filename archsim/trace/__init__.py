"""What work was asked for: operations, the Recorder and the trace file."""
