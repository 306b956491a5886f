"""Who has won: the area as it stands, and which stones are dead."""
