"""Outside engines as players in a match. Each plays one game at a time."""

import functools

from kosumi_support.errors import UserError
from selfplay.game import move_lists
from selfplay.game.interface import FIRST, RESIGN, SECOND, Game, State
from selfplay.matches.players import PromptPlayer
from selfplay.protocols.engine_process import EngineProcess
from selfplay.protocols.gtp.client import GtpEngine, Refusal
from selfplay.protocols.uci.client import UciEngine

GTP_COLOURS = {FIRST: "black", SECOND: "white"}


class GtpPlayer(PromptPlayer):
    def __init__(self, game: Game, engine: GtpEngine) -> None:
        super().__init__(slots=1)
        self._game, self._engine = game, engine
        self._has_played = self._has_loaded = False

    def start(self, slot: int, state: State, seed: int) -> None:
        self._state = state
        # Some engines load before their first answer, and others once they know the board.
        ask = functools.partial(self._engine.ask, may_be_loading=not self._has_loaded)
        try:
            ask(f"boardsize {self._game.spec.width}")
        except Refusal as refusal:
            raise UserError(f"{refusal}\nChoose a board size that both players have.") from None
        ask("clear_board")
        for rule, value in self._game.rules.items():
            ask(f"{rule} {value:g}")
        self._has_loaded = True

    def observe(self, slot: int, move: int) -> None:
        if not self._has_played:
            self._tell(move)
        self._has_played = False

    def _tell(self, move: int) -> None:
        try:
            self._engine.ask(f"play {self._colour} {self._game.write_move(self._state, move)}")
        except Refusal:
            # Some engines, such as GRhino, make a forced pass by themselves and refuse to be told.
            if move != move_lists.forced_pass(self._game, self._state):
                raise

    def choose(self, slot: int) -> int:
        reply = self._engine.ask(f"genmove {self._colour}")
        if reply.lower() == "resign":
            return RESIGN
        self._has_played = True
        return _legal_move(self._game, self._state, reply, self._engine)

    @property
    def _colour(self) -> str:
        return GTP_COLOURS[self._state.to_play]

    def close(self) -> None:
        self._engine.close()


class UciPlayer(PromptPlayer):
    def __init__(self, game: Game, engine: UciEngine, elo: int | None, seconds: float) -> None:
        super().__init__(slots=1)
        self._game, self._engine, self._elo, self._seconds = game, engine, elo, seconds
        self._has_loaded = False

    def start(self, slot: int, state: State, seed: int) -> None:
        if not self._has_loaded:
            self._engine.greet(self._elo)
        self._engine.new_game()
        self._state, self._moves, self._has_loaded = state, list[str](), True

    def observe(self, slot: int, move: int) -> None:
        self._moves.append(self._game.write_move(self._state, move))

    def choose(self, slot: int) -> int:
        reply = self._engine.best_move(self._moves, self._seconds)
        return _legal_move(self._game, self._state, reply, self._engine)

    def close(self) -> None:
        self._engine.close()


def _legal_move(game: Game, state: State, reply: str, engine: EngineProcess) -> int:
    try:
        return game.read_move(state, reply)
    except ValueError as reason:
        raise engine.failure(f"played the illegal move {reply[:50]}: {reason}") from None
