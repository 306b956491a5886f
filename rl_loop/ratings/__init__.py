"""`rate`: one Elo scale for many models."""
