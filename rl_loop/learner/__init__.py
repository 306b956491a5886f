"""The loop. `learner.py` has its phases, and `start.py` puts its parts together."""
