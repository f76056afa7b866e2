"""One task under many settings and seeds."""
