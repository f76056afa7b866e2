"""Rewards from demonstrations, planning with them, and target prediction."""
