"""What runs on board: localisation, MDP states and driving."""
