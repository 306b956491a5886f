"""Handicaps: the fixed points of GTP 2, section 4.1.1, and what White is given in return."""

RULE_SETS = CHINESE, JAPANESE, AGA, NEW_ZEALAND = "chinese", "japanese", "aga", "new_zealand"


def compensation(stones: int, rule_set: str) -> int:
    """The points that White gets because counting by area gives Black one for each stone."""
    if stones < 2 or rule_set == NEW_ZEALAND:
        return 0
    # The AGA's rule is made to bring a count by area into line with the Japanese one.
    return stones if rule_set == CHINESE else stones - 1


def most_stones(size: int) -> int:
    return 0 if size < 7 else 9 if size % 2 and size > 7 else 4


def fixed_points(size: int, stones: int) -> list[int]:
    near, middle = 2 if size < 13 else 3, size // 2
    far = size - 1 - near
    corners = [(far, near), (near, far), (near, near), (far, far)]
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    has_centre = stones > 4 and stones % 2 == 1
    places = (corners + sides)[: stones - has_centre] + [(middle, middle)] * has_centre
    return [row * size + column for row, column in places]
