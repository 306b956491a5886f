"""A run directory and what it stores: games, metrics, models and ratings."""
