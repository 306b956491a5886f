"""Training positions: their schema, their files, and how they reach the network."""
