"""`convert`: SGF games, loose or in archives, become records."""
