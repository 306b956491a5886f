"""What Kosumi knows of any game. Begin with `interface.py`; the games are in `../games`."""
