"""A person's game against the engine, and what the page shows of it."""

from typing import Any

from dual_net.inference.model import Model
from dual_net.rules import Rules
from dual_net.settings import GO
from kosumi_support import checks, files
from kosumi_support.errors import UserError
from rl_loop.web.game_in_progress import CHANCE, Ending, GameInProgress, Option, PlayedMove
from rl_loop.web.go_in_progress import GoInProgress
from selfplay.game import choice, drawing
from selfplay.game.interface import FIRST, RESIGN
from selfplay.matches.statistics import return_text
from selfplay.search.variations import Variation
from selfplay.settings import MATCH_READOUTS

HINT_READOUTS = 256
MOST_READOUTS = 20_000
CANDIDATES = 5
STRENGTHS = {1: "Instinct", 32: "Quick", MATCH_READOUTS: "Strong", 6400: "Strongest"}


class BrowserGame:
    def __init__(
        self,
        model: Model,
        seed: int,
        given_rules: Rules | None = None,
        game: files.PathLike | None = None,
        cores: int = 1,
    ) -> None:
        """`game` is the Python file of a user's own game."""
        self._model, played = model, choice.game_of(model.network, game)
        self.game = choice.with_rules(played, model.rules, given_rules or {})
        kind = GoInProgress if self.game.name == GO else GameInProgress
        self.current = kind(self.game, model, seed, given_rules or {}, cores)
        self._look = drawing.look_of(self.game)
        self.changes = 0  # Counts all that has happened, over all games, so it names a position.
        self.new()

    # The actions. Their parameters are the keys of a request's body.

    def new(
        self,
        colour: int = FIRST,
        readouts: int = MATCH_READOUTS,
        handicap: int = 0,
        may_resign: bool = False,
    ) -> None:
        readouts = checks.checked("readouts", readouts, int, (1, MOST_READOUTS))
        if colour not in list(self.game.player_names):
            raise UserError("The colour must be 1 for the first player or -1 for the second.")
        if may_resign not in (False, True):
            raise UserError("may_resign must be true or false.")
        self.current.start(handicap)
        self._human, self._readouts, self._may_resign = int(colour), readouts, bool(may_resign)
        self._resigned: int | None = None
        self.changes += 1

    def play(self, point: int) -> None:
        """`point` is the number of a move, which is its point if each point has one move."""
        move = checks.checked("point", point, int, (0, self.game.spec.moves - 1))
        if self._is_over():
            raise UserError("The game is over.")
        if self.current.to_play != self._human:
            raise UserError("It is not your turn.")
        if move not in self.game.legal_moves(self.current.state):
            raise UserError(self.current.why_illegal(move))
        self.current.play(move)
        self.changes += 1

    def reply(self) -> None:
        """Makes one move for the engine, which may then be to move again."""
        if self._is_over() or self.current.to_play == self._human:
            return
        move = self.current.choose(self._readouts, self._may_resign)
        if move == RESIGN:
            self._resigned = -self._human
        else:
            self.current.play(move)
        self.changes += 1

    def delegate(self) -> None:
        """In a game for one, has the engine make the person's move."""
        if self.game.spec.has_one_player and not self._is_over():
            self.play(self.current.choose(self._readouts, may_resign=False))

    def undo(self) -> None:
        """Takes back the person's resignation, or else their last move and what followed."""
        if not self._can_undo():
            return
        if self._resigned != self._human:
            while self.current.undo().player != self._human:
                pass
        self._resigned = None
        self.changes += 1

    def resign(self) -> None:
        if not (self._is_over() or self.game.spec.has_one_player):
            self._resigned = self._human
            self.changes += 1

    # What the page is sent.

    def state(self) -> dict[str, Any]:
        current, ending = self.current, self._ending()
        state = {
            "model": self._model.label,
            "game": self.game.name,
            "look": self._look._asdict(),
            "terms": current.terms(),
            "is_rough": self._model.counts_area,
            "options": [option._asdict() for option in self._options()],
            "size": self.game.spec.width,
            "moves_per_point": self.game.spec.moves_per_point,
            "has_point_moves": self.game.has_pieces and self.game.spec.moves_per_point > 0,
            "text": self.game.write_state(current.state),
            "has_ownership": self.game.spec.has_ownership,
            "stones": self.game.pieces(current.state).ravel().tolist(),
            "last": current.moves[-1].move if current.moves else -1,
            "last_points": current.moves[-1].points if current.moves else [],
            "engine_moves": [] if self.game.spec.has_chance else [m.text for m in self._latest()],
            "recent": self._recent() if self.game.spec.has_chance else "",
            "to_play": current.to_play,
            "human": self._human,
            "can_undo": self._can_undo(),
            "file_name": current.file_name(),
            "ownership": current.ownership(),
            # These stay empty until the person is to move.
            "legal_moves": [],
            "candidates": [],
            "black_wins": None,  # The first player's win rate.
            # These stay empty until the game is over.
            "result": None,
            "verdict": None,
            "count": [],
            "legend": "",
            "dead": [],
            **current.own_keys(),
        }
        if ending:
            return state | self._describe_ending(ending)
        return state | self._describe_turn() if current.to_play == self._human else state

    def transcript(self) -> str:
        engine = f"Kosumi {self._model.name}"
        players = ("You", engine) if self._human == FIRST else (engine, "You")
        return self.current.transcript(players, self._ending())

    def _describe_turn(self) -> dict[str, Any]:
        game, position = self.game, self.current.state
        lines = self.current.search(HINT_READOUTS)[:CANDIDATES]
        return {
            "legal_moves": [self._legal_move(move) for move in game.legal_moves(position)],
            "candidates": [self._candidate(line) for line in lines],
            "black_wins": self._win_rate(self._human * lines[0].value),
        }

    def _legal_move(self, move: int) -> dict[str, Any]:
        game, state = self.game, self.current.state
        text, points = game.write_move(state, move), drawing.points_of(game, state, move)
        game.play(after := game.copy(state), move)
        return {
            "move": move,
            "text": text,
            "points": points,
            "piece": game.pieces(after).ravel().tolist()[points[-1]] if points else 0,
            "ends_game": text.lower() == "pass" and game.is_over(after),
        }

    def _candidate(self, line: Variation) -> dict[str, Any]:
        earns = {"earns": return_text(line.value)} if self.game.spec.has_one_player else {}
        return {"point": line.moves[0], "wins": self._win_rate(line.value), **earns}

    def _win_rate(self, value: float) -> float | None:
        return None if self.game.spec.has_one_player else float(1 + value) / 2

    def _describe_ending(self, ending: Ending) -> dict[str, Any]:
        described = {
            "result": self.current.result_text(ending),
            "verdict": self._verdict(ending),
            "count": ending.count,
            "legend": ending.legend,
            "dead": ending.dead,
            "black_wins": self._win_rate(ending.outcome),
        }
        return described | ({"ownership": ending.ownership} if ending.ownership else {})

    def _verdict(self, ending: Ending) -> str:
        if self.game.spec.has_one_player:
            return f"The game is over, with a return of {self.current.result_text(ending)}."
        cause = "resignation" if ending.resigned else ending.cause
        if (margin := ending.outcome * (ending.lead or 0)) > 0 and not cause:
            cause = f"{margin:g} {'point' if margin == 1 else 'points'}"
        verdicts = {self._human: "You win", -self._human: "Kosumi wins", 0: "A draw"}
        return verdicts[int(ending.outcome)] + f" by {cause}" * bool(cause) + "."

    def _options(self) -> list[Option]:
        strengths = {self._readouts: f"{self._readouts} readouts"} | STRENGTHS
        resigning = [(0, "Never"), (1, "When lost")]
        strength = Option("readouts", "Strength", sorted(strengths.items()), self._readouts)
        if self.game.spec.has_one_player:
            return [strength]
        return [
            Option("colour", "You play", list(self.game.player_names.items()), self._human),
            strength,
            *self.current.options(),
            Option("may_resign", "Kosumi resigns", resigning, int(self._may_resign)),
        ]

    def _latest(self) -> list[PlayedMove]:
        """The moves since the person's last."""
        latest: list[PlayedMove] = []
        for played in self.current.moves:
            latest = [] if played.player == self._human else [*latest, played]
        return latest

    def _recent(self) -> str:
        """Those of the engine and of chance, in their order."""
        # Only a user's own game says who rolls: OpenSpiel does not.
        for_whom = {self._human: " you", -self._human: " Kosumi"} if self.game.file else {}
        text = ", ".join(
            f"chance gave{for_whom.get(played.turn, '')} {played.text.strip('()')}"
            if played.player == CHANCE
            else f"Kosumi played {played.text}"
            for played in self._latest()
        )
        return text and f"{text[0].upper()}{text[1:]}."

    def _can_undo(self) -> bool:
        has_moved = any(played.player == self._human for played in self.current.moves)
        return has_moved or self._resigned == self._human

    def _is_over(self) -> bool:
        return self._resigned is not None or self.current.is_over()

    def _ending(self) -> Ending | None:
        if self._resigned is not None:
            return Ending(-self._resigned, resigned=True)
        return self.current.ending() if self.current.is_over() else None
