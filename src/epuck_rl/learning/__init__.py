"""MDPs, solvers and learners. Nothing here knows of robots."""
