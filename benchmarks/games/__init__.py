"""How well the defaults learn each game other than Go, against an independent opponent."""
