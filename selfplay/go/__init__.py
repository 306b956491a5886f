"""The game of Go: rules, scoring, features, SGF and the text protocol."""
