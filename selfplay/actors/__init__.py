"""Self-play and its training targets, in local processes or through Ray."""
