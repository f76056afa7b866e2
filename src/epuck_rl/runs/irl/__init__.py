"""Inverse RL from files: reading demonstrations, fitting and scoring a reward, and its page."""
