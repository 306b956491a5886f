"""Asks a trained model about a position, or about its game as a whole."""
