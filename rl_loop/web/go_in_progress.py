"""What is Go's own in the browser: handicap, komi, ko, when to pass, dead stones and the count."""

import numpy as np

from dual_net.inference.model import Model
from dual_net.rules import Rules
from kosumi_support.errors import UserError
from kosumi_support.types import Array
from rl_loop.web.game_in_progress import Ending, GameInProgress, Option, PlayedMove
from selfplay.game.interface import Game, State
from selfplay.games.go import handicap as handicaps
from selfplay.games.go import rules
from selfplay.games.go.rules import BLACK, WHITE
from selfplay.games.go.scoring import area
from selfplay.games.go.scoring.ending import Ending as JudgedPosition
from selfplay.games.go.scoring.ending import without_early_pass
from selfplay.games.go.sgf import writer
from selfplay.protocols.gtp.engine import Engine
from selfplay.settings import EngineSettings

HANDICAP_KOMI = 0.5
EARLIEST_LOSING_PASS = 0.4  # In stones for each point of the board.
LEGEND = (
    "A small square marks a point that counts for the player of its colour. A faded stone is "
    "dead: it could not escape capture, so its point counts for the opponent."
)


class GoInProgress(GameInProgress):
    """Plays through the GTP engine, which knows when a game is ready to be counted."""

    def __init__(self, game: Game, model: Model, seed: int, given: Rules, cores: int) -> None:
        super().__init__(game, model, seed, given, cores)
        self._engine = Engine(model, EngineSettings(), seed, cores=cores)
        self._handicaps = [0, *range(2, max(3, handicaps.most_stones(self._engine.size) + 1))]
        self._handicap_points: list[int] = []

    def start(self, handicap: int = 0) -> None:
        if handicap not in self._handicaps:
            raise UserError(f"The handicap must be one of {self._handicaps}.")
        usual_komi = HANDICAP_KOMI if handicap else self.game.rules["komi"]
        self._engine.set_komi(self._given.get("komi", usual_komi))
        self._engine.clear()
        self._handicap_points = self._engine.place_handicap(int(handicap)) if handicap else []
        self._begin(self._engine.board.copy())

    def play(self, move: int) -> None:
        self._engine.play(self.to_play, move)
        super().play(move)

    def undo(self) -> PlayedMove:
        self._engine.undo()
        return super().undo()

    def is_over(self) -> bool:
        """Only two passes end a game with a person, however long it is."""
        return self.game.is_over(self.state)

    def why_illegal(self, move: int) -> str:
        point = self.game.write_move(self.state, move)
        reasons = {
            rules.OCCUPIED: f"There is a stone on {point} already.",
            rules.SUICIDE: f"{point} would be suicide: the stone would have no liberty.",
            rules.REPETITION: (
                f"The ko rule forbids {point}, which would repeat an earlier position. "
                "Play elsewhere first."
            ),
        }
        return reasons[rules.judge(self.state, move)]

    def searched_state(self) -> State:
        return without_early_pass(self.state)

    def choose(self, readouts: int, may_resign: bool) -> int:
        """Against many handicap stones the engine sees no hope, and would pass from the start.

        That leaves a beginner without a game, so it plays on unless the person has passed.
        """
        engine, points = self._engine, self.game.spec.points
        move = engine.choose(self.to_play, readouts=readouts, may_resign=may_resign)
        passes_first = move == points and not self.state.passes
        is_early = engine.stones < EARLIEST_LOSING_PASS * points
        gives_up = passes_first and is_early and not JudgedPosition(self.state).is_ahead()
        return engine.best_point() if gives_up else move

    def terms(self) -> list[str]:
        return [f"komi {self._engine.komi:g}", "area scoring"]

    def options(self) -> list[Option]:
        choices = [(stones, str(stones or "None")) for stones in self._handicaps]
        return [Option("handicap", "Handicap", choices, len(self._handicap_points))]

    def own_keys(self) -> dict[str, object]:
        return {"komi": self._engine.komi, "handicaps": self._handicaps}

    def ending(self) -> Ending:
        judged, stones = JudgedPosition(self.state), self.game.pieces(self.state).ravel()

        def points_by_colour(counted: Array) -> tuple[int, int]:
            owners = judged.area[counted]
            return int(np.sum(owners == BLACK)), int(np.sum(owners == WHITE))

        is_living_stone = stones == judged.area
        count: list[tuple[str, float, float]] = [
            ("Living stones", *points_by_colour(is_living_stone)),
            ("Surrounded points", *points_by_colour(~is_living_stone)),
            ("Komi", 0, self._engine.komi),
        ]
        if compensation := float(self.state.komi) - self._engine.komi:
            count.append(("For the handicap", 0, compensation))
        return Ending(
            int(np.sign(judged.lead)),
            judged.lead,
            count=count,
            legend=LEGEND,
            ownership=judged.area.tolist(),
            dead=np.flatnonzero(judged.dead).tolist(),
        )

    def result_text(self, ending: Ending) -> str:
        if ending.lead is None:
            return f"{writer.COLOUR_LETTERS[int(ending.outcome)]}+R"
        return area.result_text(ending.lead)

    def file_name(self) -> str:
        return "game.sgf"

    def transcript(self, players: tuple[str, str], ending: Ending | None) -> str:
        about = {"PB": players[0], "PW": players[1]}
        if ending:
            about["RE"] = self.result_text(ending)
        moves = [(played.player, played.move) for played in self.moves]
        engine = self._engine
        return writer.write(engine.size, engine.komi, moves, about, self._handicap_points)
