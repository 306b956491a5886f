"""Gumbel AlphaZero search (Danihelka et al. 2022). Only `run` knows the rules and the network."""
