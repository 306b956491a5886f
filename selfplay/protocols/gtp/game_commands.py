"""The GTP commands for any game but Go. Its moves are written as the game writes them."""

import logging
import time
from collections.abc import Callable

from dual_net.inference.model import Model
from dual_net.rules import Rules, given_rules
from kosumi_support import files
from kosumi_support.errors import UserError
from selfplay.game import choice, move_lists
from selfplay.game.interface import FIRST, Game
from selfplay.game.position import Position
from selfplay.protocols.gtp.client import refuse_unfit
from selfplay.protocols.gtp.commands import Colour, Commands
from selfplay.protocols.gtp.framing import Failure
from selfplay.search.searcher import Searcher
from selfplay.settings import EngineSettings

log = logging.getLogger("kosumi")


class GameCommands(Commands):
    def __init__(
        self,
        model: Model,
        file: files.PathLike | None,
        settings: EngineSettings,
        seed: int,
        gpu: int | None = None,
        cores: int = 1,
    ) -> None:
        super().__init__()
        self._model, self._file, self._settings = model, file, settings
        self._seed, self._gpu, self._cores = seed, gpu, cores
        self._own_game = choice.game_of(model.network, file)
        refuse_unfit(self._own_game)
        self._prepare(model, model.rules)
        for rule in self._game.rules:
            self._methods.setdefault(rule.lower(), self._setter_of(rule))

    def _prepare(self, model: Model, rules: Rules) -> None:
        game = choice.with_rules(Game(model.network.spec, self._own_game.file), {}, rules)
        evaluator, settings = game.evaluator(model, gpu=self._gpu), self._settings
        self._game, self._sized_model, self._position = game, model, Position.first(game)
        self._searcher = Searcher(
            game, evaluator, settings, settings.readouts, self._seed, self._cores
        )

    def _setter_of(self, rule: str) -> Callable[[str], None]:
        def set_rule(value: str) -> None:
            """A new value begins a new game, since `start` puts the rules into the position."""
            try:
                (number,) = given_rules(f"{rule}={value}").values()
                if number != self._game.rules[rule]:
                    is_bool = isinstance(self._game.rules[rule], bool)
                    changed = {rule: bool(number) if is_bool else number}
                    self._prepare(self._sized_model, {**self._game.rules, **changed})
            except ValueError as reason:
                log.warning("%s: %s", rule, reason)
                raise Failure("unacceptable value") from None

        return set_rule

    def boardsize(self, size: int) -> None:
        try:
            if size != self._game.spec.width:
                self._prepare(choice.on_board(self._model, size, self._file), self._game.rules)
        except UserError as reason:
            log.warning("boardsize: %s", reason)
            raise Failure("unacceptable size") from None
        self.clear_board()

    def clear_board(self) -> None:
        self._position = Position.first(self._game)
        self._reset_clocks()

    def _turn_of(self, colour: int) -> Position | None:
        """The position in which this colour moves next, perhaps after a forced pass."""
        position = self._position
        forced = move_lists.forced_pass(self._game, position.state)
        if position.to_play != colour and forced is not None:
            position = position.after(forced)
        return position if position.to_play == colour and not position.is_over() else None

    def play(self, colour: Colour, move: str) -> None:
        try:
            if not (position := self._turn_of(colour)):
                raise ValueError
            self._position = position.after(position.number_of(move))
        except ValueError:
            raise Failure("illegal move") from None

    def genmove(self, colour: Colour) -> str:
        if not (position := self._turn_of(colour)):
            raise Failure(
                "the game is over" if self._position.is_over() else "not that side's turn"
            )
        moves_to_come = round(self._game.spec.game_length - position.length) // 2
        with self._on_the_clock(colour, moves_to_come) as seconds:
            self._searcher.go_to(position)
            move = self._searcher.search(self._settings.readouts, time.monotonic() + seconds)
        if max(self._searcher.variations()[0].value, -1.0) < self._settings.resign_threshold:
            return "resign"
        self._position = position.after(move)
        return self._game.write_move(position.state, move)

    def undo(self) -> None:
        if not self._position.before:
            raise Failure("cannot undo")
        self._position = self._position.before

    def showboard(self) -> str:
        return f"\n{self._position}"

    def final_score(self) -> str:
        if (result := self._position.result()) is None:
            raise Failure("cannot score")
        if not result:
            return "0"
        lead = self._game.score(self._position.state)
        return f"{'B' if result == FIRST else 'W'}+" + (f"{abs(lead):g}" if lead else "")
