"""The network in play: `player` takes the weights from `exported`, and calls `evaluation`."""
