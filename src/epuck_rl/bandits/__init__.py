"""Bandit policies. Nothing here knows of robots."""
