"""Self-contained HTML pages about runs, bags and sweeps."""
