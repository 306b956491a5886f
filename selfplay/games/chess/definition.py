"""Chess: its rules, and what the network sees. It uses only what a user's game can use.

Threefold repetition and the fifty moves end a game at once, as if the draw were always claimed.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from selfplay.games.chess import fen, notation, pgn
from selfplay.games.chess.geometry import (
    BISHOP,
    DIRECTION_OF,
    DIRECTIONS,
    EMPTY,
    FORWARD,
    IN_LINE,
    KIND_OF,
    KINDS,
    KING,
    KNIGHT,
    LEFT,
    NEXT,
    NO_SQUARE,
    OPPOSITE,
    PAWN,
    PIECE_OF,
    PROMOTION_OF,
    PROMOTIONS,
    QUEEN,
    REACH,
    RIGHT,
    ROOK,
    WHITE,
)

BOARD_SHAPE = 8, 8
MOVES_PER_POINT = KINDS
SECOND_PLAYERS_VIEW = "mirror_top_bottom"
PLAYERS = ("White", "Black")
BOARD_STYLE = "chequered"
ROW_NUMBERS = "up"
PIECE_GLYPHS = {PAWN: "♟", KNIGHT: "♞", BISHOP: "♝", ROOK: "♜", QUEEN: "♛", KING: "♚"}
PIECE_LETTERS = {piece: letter for letter, piece in fen.PIECES.items()}
TRANSCRIPT_ENDING, write_transcript, read_transcripts = ".pgn", pgn.write, pgn.read
split_moves = pgn.split_moves
DEFAULTS = {
    # Nearly all early games are long draws. The material some moves later teaches at once.
    "score_horizon": 12,
    "score_weight": 10.0,
    "random_moves": 6,
    "learning_rate": 0.008,
    # A won game is drawn unless the winner searches to its end.
    "decided_share": 1.0,
    "outcome_share": 0.2,
    # Good games are much shorter than the random ones by which the schedules would be scaled.
    "growth_samples": 600_000,
    "decay_samples": 1_000_000,
    "min_window": 15_000,
    "readout_schedule": "0:16,600000:24,5400000:32,16200000:48",
}

FIFTY_MOVES = 100  # In moves of either side, as `state.clock` counts them.
MATERIAL = np.array([0, 1, 3, 3, 5, 9, 0, 0, -9, -5, -3, -3, -1])  # By piece.
SCORE_OF_A_MATE = 30
# By piece and square: a random number. Those of a position, combined, tell it from all others.
KEYS = np.random.default_rng(0).integers(1, 2**62, (13, 64))


def start(height: int, width: int) -> dict[str, Any]:
    state = SimpleNamespace(keys=np.zeros(FIFTY_MOVES, np.int64))
    read_state(state, fen.START)
    return vars(state)


def move_limit(height: int, width: int) -> int:
    return 12_000  # The fifty moves end every game before that.


# Moves.


def is_attacked(state: Any, square: int, by_side: int) -> bool:
    for direction in range(DIRECTIONS):
        other, distance = NEXT[square, direction], 1
        while distance < REACH[QUEEN, direction] and other != NO_SQUARE and not state.board[other]:
            other, distance = NEXT[other, direction], distance + 1
        piece = EMPTY if other == NO_SQUARE else state.board[other]
        if piece * by_side > 0 and distance <= REACH[piece, OPPOSITE[direction]]:
            return True
    return False


def square_taken(state: Any, origin: int, target: int) -> int:
    """Where a move would capture. That is its target, except en passant."""
    is_en_passant = target == state.en_passant and abs(state.board[origin]) == PAWN
    return int(target + 8 * state.to_play) if is_en_passant else target


def keeps_king_safe(state: Any, origin: int, target: int) -> bool:
    board, king = state.board, state.kings[state.to_play]
    taken = square_taken(state, origin, target)
    if not (state.in_check or IN_LINE[king, origin] or taken != target):
        return True
    piece, captured = board[origin], board[taken]
    board[origin], board[taken], board[target] = EMPTY, EMPTY, piece
    is_safe = not is_attacked(state, target if origin == king else king, -state.to_play)
    board[target], board[taken], board[origin] = EMPTY, captured, piece
    return is_safe


def may_castle(state: Any, king: int, direction: int) -> bool:
    """Whether the king may go two steps, if the second is safe."""
    rook = king + 3 if direction == RIGHT else king - 4
    if king != (60 if state.to_play == WHITE else 4) or state.in_check or not state.castles[rook]:
        return False
    is_clear = not state.board[min(king, rook) + 1 : max(king, rook)].any()
    return is_clear and keeps_king_safe(state, king, NEXT[king, direction])


def most_steps(state: Any, origin: int, direction: int) -> int:
    piece = state.board[origin]
    if abs(piece) == PAWN and direction == FORWARD[piece]:
        return 2 if origin // 8 == (6 if piece > 0 else 1) else 1
    if abs(piece) == KING and LEFT <= direction <= RIGHT and may_castle(state, origin, direction):
        return 2
    return int(REACH[piece, direction])


def may_land(state: Any, piece: int, direction: int, target: int) -> bool:
    if abs(piece) != PAWN:
        return bool(state.board[target] * piece <= 0)
    if direction == FORWARD[piece]:
        return bool(state.board[target] == EMPTY)
    return bool(state.board[target] * piece < 0 or target == state.en_passant)


def add_moves_from(state: Any, origin: int, moves: list[int]) -> None:
    piece = state.board[origin]
    for direction in range(DIRECTIONS):
        target = origin
        for _ in range(most_steps(state, origin, direction)):
            target = NEXT[target, direction]
            if target == NO_SQUARE or not may_land(state, piece, direction, target):
                break
            if keeps_king_safe(state, origin, target):
                for promotion in range(PROMOTIONS if promotes(piece, target) else 1):
                    moves.append(KINDS * target + KIND_OF[piece, direction] + promotion)
            if state.board[target] != EMPTY:
                break


def promotes(piece: int, target: int) -> bool:
    return abs(piece) == PAWN and not 8 <= target < 56


def find_moves(state: Any, enough: int) -> list[int]:
    moves = [0] * 0  # An empty list, whose type Numba can tell.
    for origin in range(64):
        if state.board[origin] * state.to_play > 0 and len(moves) < enough:
            add_moves_from(state, origin, moves)
    return moves


def legal_moves(state: Any) -> list[int]:
    return find_moves(state, 64 * KINDS)


def move_points(state: Any, move: int) -> tuple[int, int]:
    """The squares that a move goes from and to."""
    target, kind = divmod(move, KINDS)
    if PIECE_OF[kind] == KING:
        return int(state.kings[state.to_play]), target
    back = OPPOSITE[DIRECTION_OF[state.to_play, kind]]
    origin = NEXT[target, back]
    while origin != NO_SQUARE and state.board[origin] == EMPTY:
        origin = NEXT[origin, back]
    return int(origin), target


def play(state: Any, move: int) -> None:
    board, side, (origin, target) = state.board, state.to_play, move_points(state, move)
    piece, taken = board[origin], square_taken(state, origin, target)
    state.clock = 0 if abs(piece) == PAWN or board[taken] != EMPTY else state.clock + 1
    board[origin] = board[taken] = EMPTY
    board[target] = side * PROMOTION_OF[move % KINDS] if promotes(piece, target) else piece
    state.castles[origin] = state.castles[target] = 0
    if abs(piece) == KING:
        if abs(target - origin) == 2:
            rook = origin + 3 if target > origin else origin - 4
            board[rook], board[(origin + target) // 2] = EMPTY, side * ROOK
        state.kings[side] = target
        state.castles[56 if side == WHITE else 0] = state.castles[63 if side == WHITE else 7] = 0
    is_double_step = abs(piece) == PAWN and abs(target - origin) == 16
    state.en_passant = (origin + target) // 2 if is_double_step else NO_SQUARE
    state.move_number += int(side != WHITE)
    state.to_play = -side
    begin_turn(state)


def begin_turn(state: Any) -> None:
    """Works out what follows from a new position."""
    state.in_check = is_attacked(state, state.kings[state.to_play], -state.to_play)
    if state.en_passant != NO_SQUARE and not can_take_en_passant(state):
        state.en_passant = NO_SQUARE  # Only a capture that is legal makes positions differ.
    key = state.en_passant
    for square in range(64):
        key ^= KEYS[state.board[square], square] * (1 + state.castles[square])
    # Only positions since the last capture or pawn move can come back, with the same side to move.
    state.repetitions = 0
    for back in range(2, min(state.clock, FIFTY_MOVES) + 1, 2):
        state.repetitions += int(state.keys[(state.clock - back) % FIFTY_MOVES] == key)
    state.keys[state.clock % FIFTY_MOVES] = key


def can_take_en_passant(state: Any) -> bool:
    for direction in LEFT, RIGHT:
        origin = NEXT[state.en_passant + 8 * state.to_play, direction]
        has_pawn = origin != NO_SQUARE and state.board[origin] == state.to_play * PAWN
        if has_pawn and keeps_king_safe(state, origin, state.en_passant):
            return True
    return False


# The end.


def cannot_move(state: Any) -> bool:
    return len(find_moves(state, 1)) == 0


def lacks_material(state: Any) -> bool:
    """Whether beside the kings there is only one knight, or only bishops on one colour."""
    knights, bishops_colours = 0, 0
    for square in range(64):
        piece = abs(state.board[square])
        if piece in (PAWN, ROOK, QUEEN):
            return False
        knights += int(piece == KNIGHT)
        bishops_colours |= int(piece == BISHOP) << (square // 8 + square) % 2
    return knights + (bishops_colours & 1) + (bishops_colours >> 1) <= 1


def is_over(state: Any) -> bool:
    is_claimed = state.repetitions >= 2 or state.clock >= FIFTY_MOVES
    return bool(is_claimed or lacks_material(state) or cannot_move(state))


def result(state: Any) -> int:
    return int(-state.to_play) if state.in_check and cannot_move(state) else 0


def score(state: Any) -> int:
    """White's lead in material, as long as the game goes on."""
    if is_over(state):
        return SCORE_OF_A_MATE * result(state)
    lead = 0
    for piece in state.board:
        lead += MATERIAL[piece]
    return lead


def why_over(state: Any) -> str:
    if cannot_move(state):
        return "checkmate" if state.in_check else "stalemate"
    if lacks_material(state):
        return "insufficient material"
    return "threefold repetition" if state.repetitions >= 2 else "the fifty-move rule"


# What the network sees. Of each pair of groups, the first is the mover's.

PIECES, ATTACKS = (0, 6), (12, 17)  # Knights and bishops share a plane for their attacks.
CHECKS = 22  # Where a knight, a bishop and a rook would give check.
ESCAPES, RIGHTS, RANK, REPEATED, CLOCK = range(25, 30)
PLANES = 30
ATTACK_PLANE = np.array([0, 0, 1, 1, 2, 3, 4])  # By piece, within its group.


def encode(state: Any, planes: Any) -> None:
    side, by_square = state.to_play, planes.reshape(64, PLANES)
    for square in range(64):
        piece, features = state.board[square], by_square[square]
        if piece != EMPTY:
            owner = int(piece * side < 0)
            features[PIECES[owner] + abs(piece) - 1] = 1
            mark(state, piece, square, by_square, ATTACKS[owner] + ATTACK_PLANE[abs(piece)])
        features[RIGHTS] = state.castles[square] or square == state.en_passant
        features[RANK] = 7 - square // 8 if side == WHITE else square // 8
        features[REPEATED], features[CLOCK] = state.repetitions > 0, min(state.clock // 16, 6)
    for checker in range(KNIGHT, QUEEN):
        mark(state, checker, state.kings[-side], by_square, CHECKS + checker - KNIGHT)
    for square in range(64):  # At a move's target, nothing else shows that its piece is attacked.
        piece = state.board[square] * side
        if PAWN < piece < KING and by_square[square, ATTACKS[1] : CHECKS].any():
            mark(state, piece, square, by_square, ESCAPES)


def mark(state: Any, piece: int, origin: int, by_square: Any, plane: int) -> None:
    """Adds one at each square that such a piece attacks from `origin`."""
    for direction in range(DIRECTIONS):
        target = origin
        for _ in range(REACH[piece, direction]):
            target = NEXT[target, direction]
            if target == NO_SQUARE:
                break
            by_square[target, plane] += 1
            if state.board[target] != EMPTY:
                break


# What people see.


def pieces(state: Any) -> Any:
    return state.board.reshape(BOARD_SHAPE)


def write_state(state: Any) -> str:
    return fen.write(state)


def read_state(state: Any, text: str) -> None:
    fen.read(state, text)
    if is_attacked(state, state.kings[-state.to_play], state.to_play):
        raise ValueError("the side that is not to move is in check")
    state.keys[:] = 0
    begin_turn(state)


def write_move(state: Any, move: int) -> str:
    return notation.uci(move_points(state, move)[0], move)


def read_move(state: Any, text: str) -> int:
    return notation.read(state, text, add_moves_from)
