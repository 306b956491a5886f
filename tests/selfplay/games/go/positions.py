"""Finished positions, with their results at a komi of 7.5."""

# B+6.5. The chains at the top left have an eye each, and share the liberty at C9.
SEKI_WITH_EYES = """
    .X.O.OX..
    XXXOOOX..
    OOOXXXX..
    ..OX...X.
    .OOX.X...
    ..OXXX.X.
    O.OOOXX..
    .O..OX.X.
    ...OOX...
"""
# B+1.5. It looks like a seki, but Black can make a bent four whenever it suits.
BENT_FOUR = """
    XX.OX....
    XOOOX.X..
    .OXXX..X.
    OOX..X...
    XXXXXXXXX
    OOOOOOOOO
    .........
    .O..O..O.
    .........
"""
