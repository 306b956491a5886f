"""What `interface.py` stands on: loading a game's file, reading its spec, and compiling it."""
