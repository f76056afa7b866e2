"""The `epuck-rl` command."""
