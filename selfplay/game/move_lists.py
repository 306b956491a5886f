"""Reads what a user has written of a game: a list of moves, or a position."""

import re
from collections.abc import Iterable, Iterator

from kosumi_support import checks
from kosumi_support.errors import UserError
from selfplay.game.interface import Game, State
from selfplay.game.loading import game_files

MOVE_NUMBER = re.compile(r"\d+[.…]++(?![1-9])")  # As in "1. e4", "1...e5" and "5.0-0".
MOST_CHARACTERS = 1_000_000


def read_state(game: Game, text: str) -> State:
    with game_files.naming_faults(game.file):
        try:
            return game.read_state(text)
        except ValueError as fault:
            raise UserError(f"The position {text!r:.120} cannot be read: {fault}.") from None


def read(game: Game, state: State, moves: str | Iterable[str], played: int = 0) -> Iterator[int]:
    """The moves' numbers, from a position that comes after `played` moves.

    A forced pass may be left out, and so may the spaces where that leaves no doubt.
    """
    state, words = game.copy(state), _words(game, moves)[::-1]
    may_split, first_moves, number = len(words) == 1, _legal_texts(game, state), 1
    while words:
        word = words.pop()
        try:
            if played >= game.stopped_after:
                raise ValueError("the game is over")
            move = game.read_move(state, word)
        except ValueError as fault:
            if (forced := forced_pass(game, state)) is not None and played < game.stopped_after:
                move, number = forced, number - 1
                words.append(word)
            elif parts := _parts(game, state, word, may_split and word.lower() not in first_moves):
                words += [part for part in reversed(parts) if part]
                continue
            else:
                ending = how_it_ended(game, state) if str(fault) == "the game is over" else ""
                problem = f"Move {number}, {word:.60}, cannot be played: {fault}{ending}."
                raise UserError(problem) from None
        yield move
        game.play(state, move)
        played, number = played + 1, number + 1


def how_it_ended(game: Game, state: State) -> str:
    """What may follow the words "the game is over"."""
    if game.spec.has_one_player or game.ends_by_agreement:
        return ""
    result, cause = int(game.result(state)), game.why_over(state) if game.is_over(state) else ""
    verdict = f"a win for {game.player_names[result]}" if result else "a draw"
    return f", as {verdict}" + f" by {cause}" * bool(cause)


def forced_pass(game: Game, state: State) -> int | None:
    """The pass, if the game goes on and that is the only legal move."""
    legal = [] if game.is_over(state) else game.legal_moves(state)
    is_forced = len(legal) == 1 and game.write_move(state, legal[0]).lower() == "pass"
    return legal[0] if is_forced else None


def _words(game: Game, moves: str | Iterable[str]) -> list[str]:
    if isinstance(moves, str):
        if len(moves) > MOST_CHARACTERS:
            raise UserError(f"The moves may have at most {MOST_CHARACTERS:,} characters.")
        return list(getattr(game.definition, "split_moves", str.split)(moves))
    if not isinstance(moves, Iterable):
        raise UserError(f"moves must be text or a list of texts, not {moves!r}.")
    return [checks.checked("A move", move, str) for move in moves]


def _legal_texts(game: Game, state: State) -> set[str]:
    legal = [] if game.is_over(state) else game.legal_moves(state)
    return {game.write_move(state, move).lower() for move in legal}


def _parts(game: Game, state: State, word: str, may_be_several: bool) -> tuple[str, ...]:
    """What to read in place of a word that is no move, or nothing if there is no other reading."""
    if numbered := MOVE_NUMBER.match(word):
        return (word[numbered.end() :],)
    if word != word.strip(",;"):
        return (word.strip(",;"),)
    if not may_be_several:
        return ()
    texts = _legal_texts(game, state)
    ends = [len(text) for text in texts if word.lower().startswith(text)]
    if len(ends) > 1:  # Where both a1 and a11 fit, a digit belongs to the move before it.
        ends = [end for end in ends if not word[end : end + 1].isdigit()]
    if len(ends) != 1 or len(word) - ends[0] < min(map(len, texts)):
        return ()
    return word[: ends[0]], word[ends[0] :]
