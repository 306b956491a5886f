"""The built-in games. `selfplay/game.py` says what each has to define."""
