"""Gumbel AlphaZero search (Danihelka et al. 2022). The tree knows no rules and no network."""
