"""The built-in games. `selfplay/game/interface.py` says what each has to define."""
