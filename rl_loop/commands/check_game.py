"""The command `check_game`."""

from typing import TYPE_CHECKING, Annotated

from dual_net.rules import RuleSettings
from dual_net.settings import ProcessSettings
from kosumi_support import checks, files
from kosumi_support.public import public
from selfplay.game import choice

if TYPE_CHECKING:
    from selfplay.game_survey import CheckGameResult


@public
def check_game(
    file: Annotated[files.PathLike, "FILE"],
    *,
    games: int = 200,
    board_size: int | None = None,
    rules: str | None = None,
    seed: int | None = None,
) -> "CheckGameResult":
    """Check a game of your own by playing it at random, and measure it.

    A failure shows the rule that broke, and the moves that lead there.

    Example:
        kosumi check_game examples/gomoku.py

    Args:
        file: The game's Python file, or the name of a built-in game.
        games: The number of random games to check. No further game is started after 20 seconds.
        board_size: The size to check, which must be one of the game's BOARD_SIZES. Default: its
            usual board.
        rules: Values for the game's RULES, as NAME=VALUE with commas between them.
        seed: The seed of the random games. Default: a new one each time.
    """
    from selfplay import game_survey  # It needs Numba, which --help does not.

    checks.checked("games", games, int, (1, 10**9))
    seed = ProcessSettings(seed).draw_seed()
    given = RuleSettings(rules).by_name()
    return game_survey.survey(
        choice.with_rules(choice.new_game(file, board_size), {}, given), games, seed
    )
