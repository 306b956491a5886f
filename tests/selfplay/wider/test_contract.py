"""What `check_game` says of each kind of game."""

import re
import textwrap

import pytest

import main
from dual_net import UserError
from selfplay.game import choice
from selfplay.game.defaults import defaults_for
from tests.helpers import ROOT, python_in
from tests.selfplay.wider.games import COMPILED, KALAH, PIG, TILES, file_of, game_of
from tests.small_games import TIC_TAC_TOE, written

OUTCOMES = "[(0, 0.7), (4, 0.3)]"
STEP = "advance(state, 1)"


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("race", OUTCOMES, "[(0, 0.7), (4, 0.2)]", "must sum to 1, and not to 0.9"),
        ("race", OUTCOMES, "[(0, 1.5), (4, -0.5)]", "No probability of an outcome may be below"),
        ("race", OUTCOMES, "[(0, 0.7), (0, 0.3)]", "different whole numbers"),
        ("race", OUTCOMES, "[(0.5, 0.7), (4, 0.3)]", "different whole numbers"),
        ("race", OUTCOMES, "{0: 0.7, 4: 0.3}", "a list of pairs"),
        ("race", OUTCOMES, "[]", "must sum to 1"),
        ("race", OUTCOMES, "[(n, 0.01) for n in range(100)]", "Set MOST_OUTCOMES"),
        ("race", "def is_chance", "def rolls", "does not define is_chance"),
        ("race", "def chance_outcomes", "def outcomes", "does not define chance_outcomes"),
        ("race", STEP, "advance(state, np.random.randint(1, 3))", "draws nothing at random"),
        ("race", '"falls": 0', '"falls": 0, "die": np.random.default_rng(0)', "random generator"),
        ("race", '"falls": 0', '"falls": np.random.random()', "same position each time"),
        ("race", "state.is_leaping = False", "return", "1,000 times in a row"),
        ("race", "max() >= 5", "max() >= 5 / (not state.is_leaping)", "Chance is to move"),
        ("race", "return -state.to_play", "return 7", r"(?s)PLAYERS = .*The position:.*falls"),
        ("race", "in range(2) if", "in range(1, 3) if", "different numbers from 0 to 1"),
        ("race", "falls / 3", "falls + np.inf", "finite numbers"),
        ("race", "def start()", "def start(height, width)", r"as in: def start\(\)"),
        ("race", "MOVES, NUMBERS = 2, 3", "NUMBERS = 3", "does not define MOVES"),
        ("race", "COMPILE", "SYMMETRIES = ['half_turn']\nCOMPILE", "has no BOARD_SHAPE"),
        ("race", "    state.to_play = -state.to_play\n", "", "Player 2 never had a move"),
        ("purses", "state.taken.add(move)", "state.to_play = -1", "must stay 1"),
        ("purses", "return UNIT * sum", "return None and sum", "`result` must be a finite number"),
        ("purses", "return Row()", "return (1, 2)", "and not a tuple"),
        ("purses", "def __init__(self): self.taken = set()", "taken = set()", "a class's variable"),
        ("purses", "def start", "def clone(state): return state\ndef start", "A `clone` must copy"),
        ("purses", "numbers[list(state.taken)] = 1", "numbers = 1", "The numbers never change"),
        ("purses", "COMPILE = False", "", "add: COMPILE = False"),
        ("tug", "(2, 5), 1, 1", "(2, 5), 1, 65", "NUMBERS must be from 1 to 64"),
        ("tug", "COMPILE", "SYMMETRIES = ['mirror_left_right']\nCOMPILE", "say so with a dict"),
    ],
)
def test_a_slip_is_named(tmp_path, name, old, new, complaint):
    with pytest.raises(UserError, match=complaint):
        game_of(tmp_path, name, (old, new))


def test_every_refusal_of_numba_is_listed_with_the_way_out(tmp_path):
    edits = [
        ("return state.places.max() >= 5", "return any(p >= 5 for p in state.places)"),
        ("return -state.to_play", "return -int(format(state.to_play))"),
    ]
    with pytest.raises(UserError, match=r"(?s)def is_over.*def result.*add: COMPILE = False$"):
        game_of(tmp_path, "race", COMPILED, *edits)


@pytest.mark.slow
def test_a_generator_in_a_compiled_game_is_named(tmp_path):
    with pytest.raises(UserError, match="draws nothing at random"):
        game_of(tmp_path, "race", COMPILED, (STEP, "advance(state, np.random.randint(1, 3))"))


def test_helpers_with_the_names_of_other_kinds_stay_helpers(tmp_path):
    helpers = "COMPILE = False\nMOVES = NUMBERS = ((0, 1),)\ndef legal_moves(board, side): pass"
    spec = choice.new_game(written(tmp_path, "old", TIC_TAC_TOE + helpers)).spec
    assert (spec.moves, spec.planes, spec.numbers) == (9, 4, 0)
    assert "numbers" not in spec.to_json()


def test_the_manuals_class_is_a_game(tmp_path):
    page = (ROOT / "docs/wider-games.md").read_text()
    source = textwrap.dedent(re.search(r"(?s)    COMPILE = False\n.*?\n\n\|", page)[0][:-1])
    game = choice.new_game(written(tmp_path, "nim", source))
    assert (game.write_state(game.start()), game.legal_moves(game.start())) == ("|" * 21, [0, 1, 2])
    with pytest.raises(UserError, match="held in a class needs this line"):
        choice.new_game(written(tmp_path, "nim", source, COMPILED))


def test_a_game_for_one_in_plain_python_is_measured(tmp_path):
    checked = main.check_game(file_of(tmp_path, "purses"), games=5, seed=1)
    assert (checked.game, checked.results) == ("purses", None)
    assert 0 < checked.mean_return <= 13
    assert checked.times_slower > 0
    with pytest.raises(UserError, match="purses has no board"):
        main.check_game(file_of(tmp_path, "purses"), board_size=5)


def test_the_defaults_follow_from_the_game_unless_it_has_its_own(tmp_path):
    assert defaults_for(choice.new_game("go")) == {}
    assert defaults_for(choice.new_game("connect_four"))["random_moves"] == 12
    assert defaults_for(choice.new_game("hex"))["random_moves"] == 5  # 81 * ... * 77 > 10**9
    with_dice = {"outcome_share": 0, "td_lambda": 0.92, "policy_temperature": 1.5}
    assert defaults_for(game_of(tmp_path, "race")) == with_dice


def test_the_openings_of_a_tiny_game_last_as_long_as_a_random_game(tmp_path):
    tic_tac_toe = choice.new_game(written(tmp_path, "tic_tac_toe", TIC_TAC_TOE))
    assert defaults_for(tic_tac_toe)["random_moves"] == 8  # A random game has 7.6 moves.
    assert defaults_for(game_of(tmp_path, "purses"))["random_moves"] == 3


@pytest.mark.slow
def test_the_tutorials_game_keeps_the_contract(tmp_path):
    file = written(tmp_path, "twenty_one", python_in(ROOT / "docs/wider-games.md"))
    assert main.check_game(file, games=5, seed=1).branching == 2


@pytest.mark.slow
@pytest.mark.parametrize("file", [PIG, KALAH, TILES], ids=lambda file: file.name)
def test_an_example_is_short_and_keeps_the_contract(file):
    assert len(file.read_text().splitlines()) < 100
    assert main.check_game(file, games=2, seed=1).games_checked == 2
