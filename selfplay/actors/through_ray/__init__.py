"""Self-play in the workers of a Ray cluster."""
