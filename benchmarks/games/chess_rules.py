"""Checks the rules of chess against python-chess, in every position of many random games."""

import argparse
import functools
import io
import random
from collections import Counter

import chess
import chess.pgn

from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.game.transcripts import Transcript
from selfplay.games.chess import geometry

RESULTS = {"1-0": 1, "0-1": -1, "1/2-1/2": 0}


@functools.cache
def number_of(piece: int, origin: int, target: int, promotion: int | None) -> int:
    """Of a move, from python-chess's squares. Its pieces have the same numbers as Kosumi's."""
    origin, target = chess.square_mirror(origin), chess.square_mirror(target)
    down, right = target // 8 - origin // 8, target % 8 - origin % 8
    length = 1 if abs(piece) == chess.KNIGHT else max(abs(down), abs(right))
    kind = geometry.KIND_OF[piece, geometry.STEPS.index((down // length, right // length))]
    return int(geometry.KINDS * target + kind + chess.QUEEN - (promotion or chess.QUEEN))


def ending_of(board: chess.Board) -> str | None:
    if not any(board.legal_moves):
        return "checkmate" if board.is_check() else "stalemate"
    if board.is_insufficient_material():
        return "insufficient material"
    if board.is_repetition(3):
        return "threefold repetition"
    return "the fifty-move rule" if board.halfmove_clock >= 100 else None


def compare(game: Game, draw: random.Random, seen: Counter) -> None:
    """Plays one game in both, and counts its rare moves and its ending in `seen`."""
    board, state, played = chess.Board(), game.start(), []
    while not (ending := ending_of(board)):
        side = 1 if board.turn else -1
        legal = {
            number_of(side * board.piece_type_at(m.from_square), *squares_of(m)): m
            for m in board.legal_moves
        }
        assert not game.is_over(state), board.fen()
        assert game.legal_moves(state) == sorted(legal), board.fen()
        rare = [n for n, m in legal.items() if board.is_en_passant(m) or board.is_castling(m)]
        played.append(draw.choice(rare if rare and draw.random() < 0.3 else list(legal)))
        move = legal[played[-1]]
        assert game.write_move(state, played[-1]) == move.uci()
        seen["en passant"] += board.is_en_passant(move)
        seen["castling"] += board.is_castling(move)
        seen["promotion"] += bool(move.promotion)
        board.push(move)
        game.play(state, played[-1])
    result = RESULTS[board.result()] if ending == "checkmate" else 0
    assert game.is_over(state)
    assert (game.write_state(state), game.why_over(state)) == (board.fen(), ending)
    assert game.result(state) == result
    text = game.write_transcript(Transcript(played, result))
    read = chess.pgn.read_game(io.StringIO(text))
    assert (read.end().board().fen(), RESULTS[read.headers["Result"]]) == (board.fen(), result)
    assert text.partition("\n\n")[2].split()[:-1] == str(read.mainline_moves()).split()
    seen.update({ending: 1, "positions": len(played)})


def squares_of(move: chess.Move) -> tuple[int, int, int | None]:
    return move.from_square, move.to_square, move.promotion


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=2000)
    games, game, draw, seen = (
        parser.parse_args().games,
        choice.new_game("chess"),
        random.Random(0),
        Counter(),
    )
    for _ in range(games):
        compare(game, draw, seen)
    print(f"All {games:,} games agree: {dict(seen)}")


if __name__ == "__main__":
    main()
