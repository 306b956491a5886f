"""The game of Go: its rules, input planes, scoring and SGF."""
