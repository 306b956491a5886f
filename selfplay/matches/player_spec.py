"""Who a PLAYER is: a model, `random`, an outside engine, or a Python function."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from dual_net.directories.path_kinds import FOR_ANY_BOARD
from dual_net.inference.model import Model
from dual_net.loading.load import load_model
from dual_net.settings import GO
from kosumi_support import files
from kosumi_support.errors import UserError
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.game.loading.game_files import CHESS
from selfplay.matches.bots import Bot
from selfplay.protocols.gtp import client as gtp_client
from selfplay.settings import UCI_MOVE_SECONDS, SearchSettings

Player: TypeAlias = files.PathLike | Callable[[Any], object]

GNUGO_LEVELS = range(11)
# Without the last flag GNU Go leaves dead stones on the board, and area scoring counts them.
GNUGO_RULES = ("--chinese-rules", "--positional-superko", "--capture-all-dead")
DEBIAN_GAMES = "/usr/games"
# By each one's name in Debian: what people call it, and what Homebrew does.
PROGRAMS = {"gnugo": ("GNU Go", "gnu-go"), "stockfish": ("Stockfish", "stockfish")}


class UciOptions(NamedTuple):
    elo: int | None = None  # That to which the engine is to hold itself back.
    seconds: float = UCI_MOVE_SECONDS


@dataclass(frozen=True)
class PlayerSpec:
    """A model, a bot, the command of an outside engine, or with none of them, the random player."""

    name: str
    model: Model | None = None
    readouts: int = 0
    command: tuple[str, ...] = ()
    search: SearchSettings = field(default_factory=SearchSettings)
    uci: UciOptions | None = None  # Without these, the command speaks GTP.
    bot: Bot | None = None


def parse_player(player: Player, readouts: int, seconds: float = UCI_MOVE_SECONDS) -> PlayerSpec:
    """`readouts` are for each move of a model, and `seconds` for each of a chess engine."""
    if callable(player):
        bot = Bot.of(player)
        return PlayerSpec(bot.name, bot=bot)
    if isinstance(player, str):  # A Path is always a path.
        match player.partition(":"):
            case "random", "", _:
                return PlayerSpec(player)
            case "gnugo", colon, level:
                return PlayerSpec(player, command=gnugo_command(level if colon else "10"))
            case "stockfish", colon, elo:
                options = UciOptions(_elo(elo) if colon else None, seconds)
                return PlayerSpec(player, command=(_installed("stockfish"),), uci=options)
            case "gtp", ":", line:
                return PlayerSpec(player, command=_command(line, "gtp:katago gtp -model FILE"))
            case "uci", ":", line:
                options = UciOptions(None, seconds)
                return PlayerSpec(player, command=_command(line, "uci:lc0"), uci=options)
            case "python", ":", function:
                return PlayerSpec(player, bot=Bot.from_file(function))
            case _ if re.search(r"\.py(:\w+)?$", player):
                raise UserError(f"{player} is no model. A bot is given as python:FILE:FUNCTION.")
    model = load_model(player)
    return PlayerSpec(model.label, model, readouts)


def gnugo_command(level: str) -> tuple[str, ...]:
    if level not in map(str, GNUGO_LEVELS):
        raise UserError(f"GNU Go's level is a number from 0 to 10, not {level!r}.")
    return _installed("gnugo"), "--mode", "gtp", "--level", level, *GNUGO_RULES


def _elo(text: str) -> int:
    if not re.fullmatch("[0-9]{1,5}", text):
        raise UserError(f"Stockfish's Elo is a number, as in stockfish:1350, not {text!r}.")
    return int(text)


def _installed(program: str) -> str:
    if found := shutil.which(program) or shutil.which(program, path=DEBIAN_GAMES):
        return found
    name, formula = PROGRAMS[program]
    raise UserError(
        f"{name} is not installed. Install it with `sudo apt-get install {program}`, "
        f"or on macOS `brew install {formula}`."
    )


def _command(line: str, example: str) -> tuple[str, ...]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UserError(f"The command {line!r} cannot be split into words: {error}.") from None
    if not words:
        raise UserError(f"{example[:4]} needs a command, as in '{example}'.")
    if not shutil.which(program := os.path.expanduser(words[0])):
        raise UserError(
            f"The program {words[0]} was not found, or is not executable. "
            "Install it, or give its full path."
        )
    return program, *words[1:]


def among(player: PlayerSpec, models: Sequence[Model]) -> PlayerSpec:
    """The player as it meets these models: `pretrained` moves to their board, if they play Go."""
    networks = [m.network for m in models if m.network.game == GO and m.word != FOR_ANY_BOARD]
    if networks and player.model and player.model.word == FOR_ANY_BOARD:
        return replace(player, model=choice.on_board(player.model, networks[0].board_size))
    return player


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
        usual = CHESS if any(player.uci for player in players) else GO
        game = choice.new_game(asked or usual, board_size)
    for player in players:
        kind = player.name.partition(":")[0]
        if player.uci:
            choice.refuse_other_than_chess(game.spec, f"{kind}:")
        elif player.command and kind == "gnugo":
            choice.refuse_other_than_go(game.name, kind)
        elif player.command:
            gtp_client.refuse_unfit(game)
    return game


def _refuse_clash(claims: Mapping[str, str], rule: str) -> None:
    by_value = {value: who for who, value in claims.items()}
    if len(by_value) > 1:
        clash = ", but ".join(f"{who} {value}" for value, who in by_value.items())
        raise UserError(f"{clash}. {rule}")
