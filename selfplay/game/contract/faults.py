"""Explains an error in a user's game that only real play has reached.

An error in compiled code has no line number, so its game is played again as plain Python.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from kosumi_support.errors import RunError, UserError
from selfplay.game.contract import comparison, rules
from selfplay.game.contract.plain_play import PlainPlay
from selfplay.game.interface import Game, State

Lines = Callable[[], Iterable[Sequence[int]]]


@contextlib.contextmanager
def explaining_faults(
    game: Game, lines: Lines, error_type: type[Exception] = RunError
) -> Iterator[None]:
    """`lines` gives the moves to each position that the block may have been working on."""
    try:
        yield
    except (UserError, RunError, MemoryError, OSError):
        raise
    except Exception as error:
        if game.file is None:
            raise
        plain = PlainPlay(game)
        try:
            distinct = list(dict.fromkeys(map(tuple, lines())))
            for further_moves in range(3):  # The search tries up to two moves beyond a line.
                for moves in distinct:
                    plain.run(functools.partial(_replay, plain, moves, further_moves))
        except UserError as fault:
            raise error_type(str(fault)) from error
        raise error_type(
            f"Playing {game.name} failed with {type(error).__name__}: {error}. As plain Python, "
            f"its file does not fail in those positions. {comparison.CAUSES}"
        ) from error


def _replay(plain: PlainPlay, moves: Sequence[int], further_moves: int) -> None:
    state = plain.game.start()
    for move in moves:
        plain.play(state, move)
    _explore(plain, state, further_moves)


def _explore(plain: PlainPlay, state: State, further_moves: int) -> None:
    game = plain.game
    if game.is_over(state) or len(plain.written) >= game.stopped_after:
        rules.check_end(game, state)
    elif not further_moves:
        rules.check_position(game, state)
    else:
        for move in game.legal_moves(state):
            plain.play(after := game.copy(state), move)
            _explore(plain, after, further_moves - 1)
            plain.written.pop()
