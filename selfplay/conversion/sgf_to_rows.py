"""Turns one SGF game into training rows, with the move played as the policy's target."""

from collections.abc import Sequence

from dual_net.data import serialization
from dual_net.data.schema import Rows, blank_rows
from dual_net.settings import NetworkSettings
from selfplay import seeds
from selfplay.actors import messages
from selfplay.conversion import sgf_sources, stored_games
from selfplay.conversion.notices import Notices
from selfplay.games.go import history, rules
from selfplay.games.go.planes import planes_of
from selfplay.games.go.sgf.assumptions import Assumption
from selfplay.games.go.sgf.parser import BadGame
from selfplay.games.go.sgf.reader import Move, Setup, SgfGame


def converted(
    found: sgf_sources.Found,
    network: NetworkSettings,
    seed: int,
    holdout_pct: float,
    stored: stored_games.StoredGames,
    notices: Notices,
) -> messages.FinishedGame | None:
    """None if the game has to be skipped or is `stored` already. A new game is added to those."""
    source, game = found
    try:
        if isinstance(game, BadGame):
            raise game
        rows = rows_of(game, network)
    except BadGame as fault:
        notices.skip(source, str(fault))
        return None
    fingerprint = stored_games.fingerprint_of(rows)
    if fingerprint in stored:
        notices.duplicate(source)
        return None
    stored.add(fingerprint)
    notices.assume(source, game.assumptions)
    if game.komi is None:
        notices.assume(source, [Assumption.NO_KOMI])
    if len(rows) < _count_moves(game):
        notices.assume(source, [Assumption.SUICIDE])
    game_id = _game_id(game.steps, seed)
    holdout = seeds.is_holdout(game_id, holdout_pct)
    records = serialization.encode_game(rows, game_id, network.spec, holdout)
    return messages.FinishedGame(game_id, "", holdout, len(rows), game.outcome, rows, records)


class _Verbatim(str):
    """Text that `games.derive` hashes as it stands, without quotes."""

    __repr__ = str.__str__


def _game_id(steps: Sequence[Move | Setup], seed: int) -> int:
    """The spelling of the steps must never change, or games would change sides of the split."""
    spelled = (
        f"Move(colour={step.colour}, move={step.move})"
        if isinstance(step, Move)
        else f"Setup(changes={step.changes})"
        for step in steps
    )
    return seeds.derive(seed, _Verbatim(f"[{', '.join(spelled)}]"))


def _count_moves(game: SgfGame) -> int:
    return sum(isinstance(step, Move) for step in game.steps) - game.handicap_moves


def rows_of(game: SgfGame, network: NetworkSettings) -> Rows:
    """One row for each move, up to the first suicide, which some rules allow and ours do not."""
    rows = blank_rows(_count_moves(game), network.spec)
    if not len(rows):
        raise BadGame("it has no moves")
    rows["outcome"] = game.outcome
    board, row = rules.new_board(network.board_size, game.komi or 0.0), 0
    planes, policies = rows["x"], rows["pi"]
    try:
        for step in _with_handicap_set_up(game):
            if isinstance(step, Move):
                board.to_play = step.colour
                history.check_move(board, step.move, superko=False)
                planes[row], policies[row, step.move] = planes_of(board, network.spec), 1
                rules.play(board, step.move)
                row += 1
            else:
                history.set_up(board, step.applied_to(board))
    except history.IllegalMove as error:
        is_suicide = isinstance(step, Move) and rules.judge(board, step.move) == rules.SUICIDE
        if not is_suicide or row == 0:
            raise BadGame(f"at move {game.handicap_moves + row + 1}, {error}") from None
    return rows[:row]


def _with_handicap_set_up(game: SgfGame) -> list[Move | Setup]:
    """Handicap stones were not chosen as moves, so they must not become policy targets."""
    opening, rest = game.steps[: game.handicap_moves], game.steps[game.handicap_moves :]
    points = [s.move for s in opening if isinstance(s, Move) and s.colour == rules.BLACK]
    if len(set(points)) < len(points):
        raise BadGame("it places two handicap stones on one point")
    return [Setup(tuple((point, rules.BLACK) for point in points)), *rest] if points else rest
