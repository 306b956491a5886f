"""The fixed handicap points of GTP 2, section 4.1.1."""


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
