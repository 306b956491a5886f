"""OpenSpiel's games, as `--game openspiel:NAME`. It is an optional extra."""
