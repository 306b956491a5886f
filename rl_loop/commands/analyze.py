"""The command `analyze`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from dual_net.loading.load import load_model
from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from selfplay.game import choice
from selfplay.game.position import Position
from selfplay.settings import AnalyzeSettings

if TYPE_CHECKING:
    from selfplay.analysis.analyzing import AnalyzeResult

DEFAULT_TOP, DEFAULT_GAMES = 5, 100


@public
def analyze(
    model: files.PathLike,
    *,
    moves: str | Sequence[str] | None = None,
    position: str | Position | None = None,
    top: int = DEFAULT_TOP,
    balance: bool = False,
    games: int | None = None,
    game: files.PathLike | None = None,
    board_size: int | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, AnalyzeSettings],
) -> "AnalyzeResult":
    """List the best moves in a position, or measure how often each side wins.

    Example:
        kosumi analyze runs/c4 --moves 4453

    Args:
        model: The model to ask. It may also be a run, a working directory, a checkpoint or the
            word pretrained.
        moves: The moves that lead to the position, as the game's players write them. Default:
            none.
        position: The position before those moves, in the game's own text, such as a FEN in chess.
            Default: the start.
        top: The most moves to list. Those that the search has not visited are left out.
        balance: Have the model play itself from the true start, at three strengths, and give each
            side's share of the wins and the best openings.
        games: With --balance, the number of games at each strength. Default: 100.
        game: If the game is your own, give its Python file here.
        board_size: The size of the board. Default: the model's own.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    asked = AnalyzeSettings.from_user(settings, flags)
    checks.checked("top", top, int, (1, 100_000))
    if checks.checked("balance", balance, bool):
        if moves or position:
            raise UserError("--balance is for the true start. Leave out --moves and --position.")
        games = checks.checked("games", DEFAULT_GAMES if games is None else games, int, (1, 10**6))
    elif games is not None:
        raise UserError("--games is for --balance. Give that too, or leave --games out.")
    player = choice.on_board(load_model(model), board_size, game)
    played = choice.game_of(player.network, game)
    choice.refuse_unused(played, asked.given)
    played = choice.with_rules(played, player.rules, asked.rules.by_name())
    reached = Position.first(played, position).play(() if moves is None else moves)

    from selfplay.analysis import analyzing  # It needs Numba, which --help does not.

    return analyzing.analyze(player, reached, asked, top, games)
