"""The instrumented robot software."""
