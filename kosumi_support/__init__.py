"""What every part of Kosumi needs: errors, files, the machinery of settings, and the machine.

Nothing here knows a network, a game or a run directory.
"""
