"""Who a PLAYER is: a model, `random`, `gnugo`, `gnugo:LEVEL` or `gtp:COMMAND`."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dual_net.inference.model import Model
from dual_net.loading.load import load_model
from dual_net.settings import GO
from kosumi_support import files
from kosumi_support.errors import UserError
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.settings import SearchSettings

GNUGO_LEVELS = range(11)
# Without the last flag GNU Go leaves dead stones on the board, and area scoring counts them.
GNUGO_RULES = ("--chinese-rules", "--positional-superko", "--capture-all-dead")
DEBIAN_GAMES = "/usr/games"


@dataclass(frozen=True)
class PlayerSpec:
    """A model, the command of an outside engine, or with neither, the random player."""

    name: str
    model: Model | None = None
    readouts: int = 0
    command: tuple[str, ...] = ()
    search: SearchSettings = field(default_factory=SearchSettings)


def parse_player(player: files.PathLike, readouts: int) -> PlayerSpec:
    if isinstance(player, str):  # A Path is always a path.
        kind, colon, argument = player.partition(":")
        if player == "random":
            return PlayerSpec(player)
        if kind == "gnugo":
            return PlayerSpec(player, command=gnugo_command(argument if colon else "10"))
        if kind == "gtp" and colon:
            return PlayerSpec(player, command=_command(argument))
    model = load_model(player)
    return PlayerSpec(str(model.path), model, readouts)


def gnugo_command(level: str) -> tuple[str, ...]:
    if level not in map(str, GNUGO_LEVELS):
        raise UserError(f"GNU Go's level is a number from 0 to 10, not {level!r}.")
    program = shutil.which("gnugo") or shutil.which("gnugo", path=DEBIAN_GAMES)
    if program is None:
        raise UserError(
            "GNU Go is not installed. Install it with `sudo apt-get install gnugo`, "
            "or on macOS `brew install gnu-go`."
        )
    return program, "--mode", "gtp", "--level", level, *GNUGO_RULES


def _command(line: str) -> tuple[str, ...]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UserError(f"The command {line!r} cannot be split into words: {error}.") from None
    if not words:
        raise UserError("gtp: needs a command, as in 'gtp:katago gtp -model FILE'.")
    if not shutil.which(program := os.path.expanduser(words[0])):
        raise UserError(
            f"The program {words[0]} was not found, or is not executable. "
            "Install it, or give its full path."
        )
    return program, *words[1:]


def common_game(
    players: Sequence[PlayerSpec], asked: files.PathLike | None, board_size: int | None
) -> Game:
    """The game that all the models play, which has to be the one asked for, if any is."""
    networks = {player.name: player.model.network for player in players if player.model}
    games = {f"{who} plays": network.game for who, network in networks.items()}
    sizes = {f"{who} plays": network.board_size for who, network in networks.items()}
    _refuse_clash(games, "A model plays its own game only.")
    _refuse_clash(
        {who: f"{n}x{n}" for who, n in sizes.items()},
        "With --board_size, evaluate lets them meet.",
    )
    if networks:
        game = choice.game_of(next(iter(networks.values())), asked)
    else:
        game = choice.new_game(asked or GO, board_size)
    if any(player.name.partition(":")[0] == "gnugo" and player.command for player in players):
        choice.refuse_other_than_go(game.name, "gnugo")
    if any(player.command for player in players):
        _refuse_gtp_for(game)
    return game


def _refuse_gtp_for(game: Game) -> None:
    if game.spec.has_chance or game.spec.has_one_player:
        lacks = "no word for chance" if game.spec.has_chance else "two players"
        raise UserError(f"A gtp: engine cannot play {game.name}, since that protocol has {lacks}.")


def _refuse_clash(claims: Mapping[str, str], rule: str) -> None:
    by_value = {value: who for who, value in claims.items()}
    if len(by_value) > 1:
        clash = ", but ".join(f"{who} {value}" for value, who in by_value.items())
        raise UserError(f"{clash}. {rule}")
