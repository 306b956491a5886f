"""A sweep varies many settings at once, so that every run informs each of them.

sweep      reads the plan, and makes an arm of each combination
design     chooses the combinations
effects    fits each value's Elo, looks for pairs that interact, and picks the best
writing    effects.csv, runs.csv, best.toml and the plot
"""
