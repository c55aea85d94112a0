"""From a name or a file to a trace or a machine."""
