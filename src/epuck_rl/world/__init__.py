"""Maps, tasks and robot profiles, and how rays and light behave in a place."""
