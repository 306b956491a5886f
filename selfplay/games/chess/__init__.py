"""Chess. `definition.py` has the rules and the planes, and the other files what people read."""
