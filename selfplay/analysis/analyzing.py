"""What the command `analyze` finds, and how that is shown."""

import dataclasses
from collections.abc import Iterator

from dual_net.inference.model import Model
from kosumi_support.errors import UserError
from kosumi_support.tables import Table
from selfplay.analysis import balance, best_moves
from selfplay.analysis.balance import Balance
from selfplay.analysis.best_moves import AnalyzedMove
from selfplay.game.position import Position
from selfplay.matches.statistics import return_text
from selfplay.protocols.serving import gpu_for
from selfplay.search.searcher import Searcher
from selfplay.settings import MATCH_READOUTS, AnalyzeSettings

POSITION_READOUTS = 4000
WEAKER_BY = 16, 4, 1  # The strengths of a balance have the readouts divided by these.
OPENING_READOUTS_FACTOR = 4
SHOWN_MOVES = 12  # Of a variation.


@dataclasses.dataclass(frozen=True)
class AnalyzeResult:
    game: str
    sides: list[str]
    position: str  # As it is drawn in text.
    side: str  # The one to move, which all values are for.
    readouts: int  # Of the search or, with a balance, of each opening's own.
    moves: list[AnalyzedMove]  # The best first.
    balance: list[Balance] | None  # By strength, the weakest first.
    seed: int

    def tables(self) -> Iterator[Table]:
        if self.balance:
            first, second = self.sides
            yield Table(
                f"{self.game} from the start, with 95% intervals:",
                ("readouts", "games that differ", f"{first} wins", "draws", f"{second} wins"),
                [(b.readouts, b.games, b.first_wins, b.draws, b.second_wins) for b in self.balance],
            )
        if self.moves:
            what = "The best openings" if self.balance else f"{self.side} is to move"
            scale = "from -1 for a loss to +1 for a win" if len(self.sides) == 2 else "as a return"
            yield Table(
                f"{what}. Each value is for {self.side}, {scale}:",
                ("move", "value", "visits", "proved", "variation"),
                [self._row(move) for move in self.moves],
            )

    def _row(self, move: AnalyzedMove) -> tuple[object, ...]:
        value = f"{move.value:+z.2f}" if len(self.sides) == 2 else return_text(move.value)
        line = " ".join(move.variation[:SHOWN_MOVES])
        return move.move, value, move.visits, move.proved or "no", line

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.tables())


def analyze(
    model: Model, position: Position, settings: AnalyzeSettings, top: int, games: int | None
) -> AnalyzeResult:
    """With `games`, it measures the balance of the game that starts at `position`."""
    game, search, process = position.game, settings.search, settings.process
    if games and game.spec.has_one_player:
        raise UserError(
            f"{game.name} has only one side to balance. evaluate gives its mean return."
        )
    if not games:
        position.require_a_choice()
    evaluator, seed = game.evaluator(model, gpu=gpu_for(process)), process.draw_seed()
    readouts, balances = search.readouts or (MATCH_READOUTS if games else POSITION_READOUTS), None
    if games:
        strengths = sorted({max(1, readouts // divisor) for divisor in WEAKER_BY})
        balances = [balance.measure(game, evaluator, search, n, games, seed) for n in strengths]
        readouts *= OPENING_READOUTS_FACTOR
    searcher = Searcher(game, evaluator, search, readouts, seed, process.core_count())
    if games:
        moves = best_moves.as_openings(searcher, evaluator, position, readouts)
    else:
        moves = best_moves.in_position(searcher, position, readouts)
    sides, drawn = list(game.player_names.values()), game.draw(position.state)
    return AnalyzeResult(
        game.spec.describe(), sides, drawn, position.player, readouts, moves[:top], balances, seed
    )
