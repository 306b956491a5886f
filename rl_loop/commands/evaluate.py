"""The command `evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from selfplay.game import choice
from selfplay.matches import player_spec
from selfplay.matches.evaluation import EvaluateResult, ReturnsResult, play_match
from selfplay.matches.player_spec import Player
from selfplay.settings import GAMES, READOUTS, UCI_MOVE_SECONDS, EvaluateSettings, paired

DEFAULT_GAMES = 100
SPRT_GAMES = 20_000
SPRT_PARALLEL_GAMES = 12  # Games under way when the test ends are wasted.


@public
def evaluate(
    player_a: Player,
    player_b: Player | None = None,
    *,
    games: int | None = None,
    readouts_a: int | None = None,
    readouts_b: int | None = None,
    move_time: float = UCI_MOVE_SECONDS,
    opening_moves: int | None = None,
    sprt: str | Sequence[float] | None = None,
    sgf_dir: files.PathLike | None = None,
    game: files.PathLike | None = None,
    board_size: int | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, EvaluateSettings],
) -> EvaluateResult | ReturnsResult:
    """Play a match, and give the Elo difference with its 95% interval.

    Each random opening is played twice, with the colours swapped. In a game for one
    player, it gives the mean return.

    Example:
        kosumi evaluate runs/9x9 gnugo --games 40

    Args:
        player_a: The player whose score is reported. It may be a model, a run, a checkpoint,
            random, gnugo, gnugo:LEVEL, gtp:COMMAND, stockfish, stockfish:ELO, uci:COMMAND or
            python:FILE:FUNCTION.
        player_b: Its opponent, which may be any of the same. In a game for one, you may leave it
            out. If you give it, it plays with the same dice.
        games: The number of games to play, which must be even. In a game for one, each player
            plays so many. Default: 100, or up to 20000 with --sprt.
        readouts_a: The readouts for each move of PLAYER_A, in place of --readouts.
        readouts_b: The readouts for each move of PLAYER_B, in place of --readouts.
        move_time: The seconds for each move of Stockfish or a uci: engine.
        opening_moves: The number of random moves that each game opens with. With 0, all begin at
            the true start. Default: a few, or none in a game with chance or one player.
        sprt: Two Elo differences, as in 0,50. The match stops once it is clear which of them is
            nearer to the lead of PLAYER_A.
        sgf_dir: A directory in which to save each game for people to read: Go as SGF, chess as
            PGN, and other games as text.
        game: If the game is your own, give its Python file here. In a match without a model, this
            names the game to play.
        board_size: The size of the board to play on. Default: that of the models, or 9 without one.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    asked = EvaluateSettings.from_user(settings, flags)
    bounds = None if sprt is None else _sprt_bounds(sprt)
    if bounds:
        asked = asked.with_derived({"parallel_games": SPRT_PARALLEL_GAMES})
    games = (SPRT_GAMES if bounds else DEFAULT_GAMES) if games is None else games
    checks.checked("games", games, int, GAMES)
    directory = None if sgf_dir is None else files.output_dir(sgf_dir)
    checks.checked("move_time", move_time, float, (0.001, 600))
    if opening_moves is not None:
        checks.checked("opening_moves", opening_moves, int, (0, 1000))
    if board_size is not None:
        checks.checked("board_size", board_size, int)

    def enter(player: Player, flag: str, readouts: int | None) -> player_spec.PlayerSpec:
        readouts = asked.match.readouts if readouts is None else readouts
        readouts = checks.checked(flag, readouts, int, READOUTS)
        spec = player_spec.parse_player(player, readouts, move_time)
        model = spec.model and choice.on_board(spec.model, board_size, game)
        return replace(spec, model=model, search=asked.search)

    players = [enter(player_a, "readouts_a", readouts_a)]
    players += [] if player_b is None else [enter(player_b, "readouts_b", readouts_b)]
    models = [player.model for player in players if player.model]
    players = [player_spec.among(player, models) for player in players]
    played = player_spec.common_game(players, game, board_size)
    if played.spec.has_one_player:
        if bounds:
            raise UserError(f"--sprt tests an Elo, and {played.name} is a game for one player.")
        games = len(players) * checks.checked("games", games, int, (2, GAMES[1]))
    elif player_b is None:
        raise UserError(f"evaluate needs PLAYER_B, since {played.name} is a game for two.")
    else:
        paired(games)
    return play_match(tuple(players), played, asked, games, bounds, directory, opening_moves)


def _sprt_bounds(sprt: str | Sequence[float]) -> tuple[float, float]:
    try:
        elo0, elo1 = map(float, sprt.split(",") if isinstance(sprt, str) else sprt)
        if -2000 <= elo0 < elo1 <= 2000:
            return elo0, elo1
    except (ValueError, TypeError):
        pass
    raise UserError(f"--sprt takes ELO0,ELO1 with the lower first, such as 0,50, not {sprt!r}.")
