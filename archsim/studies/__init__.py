"""Published experiments, each a module on the public API."""
