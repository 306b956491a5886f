"""Games of chess in the Portable Game Notation."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from dual_net.rules import Rules
from dual_net.spec import GameSpec
from kosumi_support import files
from kosumi_support.errors import UserError
from selfplay.game.interface import Game, State
from selfplay.game.transcripts import MAX_FILE_BYTES, OUTCOMES, RESULTS, Transcript, WrittenGame
from selfplay.games.chess import notation
from selfplay.games.chess.geometry import KINDS, KING, PAWN, PIECE_OF

LINE_LENGTH = 79
OWN_GAME = re.compile(
    r'^(?:\[RandomMoves "(\d{1,9})"\]\n)?\n(1\.[^\[]*?)\s(1-0|0-1|1/2-1/2)$', re.MULTILINE
)
# Tags, comments, annotations, the mark for en passant, the result, and a file's byte order mark.
NO_MOVES = re.compile(
    r'\[\w+ +"(?:[^"\\\n]|\\.)*+"\]|\{[^{}]*+\}|;.*|\$\d+|\be\.p\.'
    r"|(?<!\S)(?:1[-\u2013]0|0[-\u2013]1|1/2-1/2|½[-\u2013]½|\*)(?!\S)|\ufeff"
)


def split_moves(text: str) -> list[str]:
    """The main line's moves and their numbers, out of a game as PGN or a book has it."""
    if re.search(r"(/[1-8pnbrqkPNBRQK]{1,8}){7}", text):
        raise UserError("A FEN is no move. Give it as the position, and only the moves here.")
    main_line, open_variations = [], 0
    for word in re.findall(r"[()]|[^\s()]+", NO_MOVES.sub(" ", text)):
        if word == "(":
            open_variations += 1
        elif word == ")" and open_variations:
            open_variations -= 1
        elif not open_variations:
            main_line.append(word)
    if open_variations:
        raise UserError("A variation among the moves lacks its closing parenthesis.")
    return main_line


def write(game: Game, rules: Rules, transcript: Transcript) -> str:
    result = next((text for key, text in RESULTS.items() if key == transcript.outcome), "*")
    white, black = transcript.players
    tags = {"Event": "Kosumi", "Site": "?", "Date": "????.??.??", "Round": "-"}
    tags |= {"White": white, "Black": black, "Result": result}
    if transcript.game_id is not None:
        tags["GameId"] = str(transcript.game_id)
    if transcript.opening:
        tags["RandomMoves"] = str(transcript.opening)
    head = "".join(f'[{name} "{_escaped(value)}"]\n' for name, value in tags.items())
    words = " ".join([*_movetext(game, transcript), result])
    return f"{head}\n{textwrap.fill(words, LINE_LENGTH, break_on_hyphens=False)}\n\n"


def _escaped(text: str) -> str:
    on_one_line = "".join(letter if letter.isprintable() else " " for letter in text)
    return re.sub(r'[\\"]', r"\\\g<0>", on_one_line)


def _movetext(game: Game, transcript: Transcript) -> Iterator[str]:
    move_points, state = game.definition.move_points, game.copy_of_start(game.rules)
    for index, move in enumerate(transcript.moves):
        if index % 2 == 0:
            yield f"{index // 2 + 1}."
        rivals = [move_points(state, other)[0] for other in _alike(game, state, move)]
        written = notation.san(state, move_points(state, move)[0], move, rivals)
        game.play(state, move)
        yield written + ("#" if game.result(state) else "+") if state.in_check else written


def _alike(game: Game, state: State, move: int) -> list[int]:
    """The other legal moves that SAN has to tell from this one."""
    target, kind = divmod(move, KINDS)
    if PIECE_OF[kind] in (PAWN, KING):
        return []
    others = [each for each in game.legal_moves(state) if each // KINDS == target and each != move]
    return [each for each in others if PIECE_OF[each % KINDS] == PIECE_OF[kind]]


def read(spec: GameSpec, path: Path) -> Iterator[WrittenGame]:
    """The finished games in a file that `write` has filled."""
    text = files.read_bytes(path, MAX_FILE_BYTES).decode(errors="replace")
    for opening, movetext, result in OWN_GAME.findall(text):
        moves = [word for word in movetext.split() if not word.endswith(".")]
        yield WrittenGame(moves, OUTCOMES[result], int(opening or 0))
