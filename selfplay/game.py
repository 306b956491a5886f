"""What the search, the actors and the matches know of a game."""

RESIGN = -1  # Stands in for a move.
