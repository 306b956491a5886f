"""How the engine ends a game: passing, resigning, dead stones and the score."""

import numpy as np
import pytest

from dual_net.loading.load import load_model
from dual_net.spec import side_to_move
from selfplay.games.go.rules import BLACK, WHITE
from selfplay.games.go.vertices import to_vertex
from tests.helpers import stones_of
from tests.selfplay.games.go.positions import BENT_FOUR, SEKI_WITH_EYES
from tests.selfplay.protocols.gtp_client import DEAD_STONE, Client

# The four stones at the top left and the white chain around them share two liberties.
SEKI = """
    .XXXX.OX. OOOOOOOX. XXXXXXXX. ......... XXXXXXXXX OOOOOOOOO .O.O.O.O. OOOOOOOOO .O.O.O.O.
"""


def test_final_score_removes_dead_stones():
    client = Client().set_up(DEAD_STONE)
    assert client("final_status_list dead") == "B7"
    assert client("komi 0", "final_score") == "W+9"
    assert len(client("final_status_list alive").split()) == np.count_nonzero(client.stones) - 1


def test_final_score_leaves_seki_alone():
    client = Client().set_up(SEKI)
    assert client("final_status_list dead") == ""
    assert len(client("final_status_list seki").split()) == 4 + 8
    assert client("komi 0", "final_score") == "W+9"


def test_it_passes_once_the_game_is_settled():
    assert Client().set_up(SEKI)("genmove w") == "pass"
    assert Client().set_up(SEKI)("komi -20", "genmove b") == "pass"


def test_it_never_passes_into_a_loss_that_playing_on_avoids():
    """Counted as it stands, the dead stone costs Black the game."""
    client = Client().set_up(DEAD_STONE)
    assert client("komi -9.5", "final_score") == "B+0.5"
    assert client("play w pass", "genmove b") not in ("pass", "resign")
    assert Client()("play b e5", "play w pass", "genmove b") != "pass"


@pytest.mark.parametrize("size", [9, 19])
@pytest.mark.parametrize("has_searched", [False, True])
def test_a_pass_far_from_the_end_is_answered_as_if_it_had_not_been_played(size, has_searched):
    passed, skipped = (Client(model=load_model("pretrained")) for _ in range(2))
    for client in (passed, skipped):
        assert client(f"boardsize {size}") == ""
    if has_searched:
        passed.engine.search(BLACK, 8)
    assert passed("play b pass", "genmove w") == skipped("genmove w")
    assert not np.any(np.reshape(passed.stones, (size, size))[[0, -1]])


def test_a_pass_near_the_end_is_seen_by_the_search():
    client = Client().set_up(SEKI)
    client("play b pass")
    client.engine.search(WHITE, 8)
    assert client.engine.searches.states[0].passes == 1


def test_it_resigns_a_lost_game_unless_told_not_to(learned):
    lost = "XXXXX X.X.X XXXXX X.X.X XXXXX"
    assert Client(model=load_model(learned)).set_up(lost)("genmove w") == "resign"
    assert (
        Client(model=load_model(learned), resign_threshold=-1).set_up(lost)("genmove w") == "pass"
    )


def big_eye(*rows):
    """Black's group at the bottom right has one eye, whose three last rows are given."""
    top = "X.XXO.O.O XXXXOOOOO .XXXO.O.O XXXXOOOOO .XXXOOOOO XXXXOXXXX"
    return top + "".join(f" XXXXOX{row}" for row in rows)


@pytest.mark.parametrize(
    "eye",
    [
        ("XXX", "XXX", ".O."),
        ("XXX", "X.X", ".O."),
        ("XXX", "X..", ".O."),
        ("X.X", ".O.", "X.X"),
        ("X..", ".O.", "X.X"),
    ],
)
def test_a_big_eye_with_a_stone_on_its_vital_point_is_dead(eye):
    assert "F1" in Client().set_up(big_eye(*eye))("final_status_list dead").split()


def test_it_does_not_pass_while_the_search_sees_a_threat():
    client = Client(readouts=200).set_up(big_eye("X.X", "...", "X.X"))
    evaluate = client.engine._searcher.evaluator

    class KnowsTheVitalPoint:
        model = evaluate.model

        def __call__(self, planes):
            inner = planes[:, 1:-1, 1:-1]
            corners = inner[:, ::6, ::6].sum((1, 2))  # It lands on one of these, by symmetry.
            black_stones = np.where(corners[:, 20], corners[:, 0], corners[:, 4])
            is_open = corners[:, 0] + corners[:, 4] < 4
            side = side_to_move(planes)
            value = np.where(is_open, 1, side * np.where(black_stones == 3, 1, -1))
            answer = evaluate(planes)
            return answer._replace(value=value.astype(np.float32))

    client.engine._searcher.evaluator = KnowsTheVitalPoint()
    assert client("genmove b") == "H2"


def test_final_status_of_seki_and_bent_four():
    client = Client().set_up(SEKI_WITH_EYES)
    assert [client("final_score"), client("final_status_list dead")] == ["B+6.5", ""]
    client = Client().set_up(BENT_FOUR)
    assert [client("final_score"), client("final_status_list seki")] == ["B+1.5", ""]


def believing(client, black_value):
    """Gives the client a network that sees this value for Black in every position."""
    evaluate = client.engine._searcher.evaluator

    class Believer:
        model = evaluate.model

        def __call__(self, planes):
            side = side_to_move(planes)
            return evaluate(planes)._replace(value=(side * black_value).astype(np.float32))

    client.engine._searcher.evaluator = Believer()
    return client


@pytest.mark.parametrize("komi", [7.5, 20.5])
@pytest.mark.parametrize("black_value", [-1, 1])
def test_it_answers_a_pass_with_a_pass_whatever_the_network_believes(komi, black_value):
    client = believing(Client().set_up(SEKI_WITH_EYES), black_value)
    assert client(f"komi {komi}", "play w pass", "genmove b") == "pass"


def test_it_invades_after_a_pass_only_if_the_search_has_hope():
    for black_value, passes in [(-1, True), (0, False)]:
        client = believing(Client(resign_threshold=-1).set_up(DEAD_STONE), black_value)
        assert (client("play w pass", "genmove b") == "pass") == passes


# Black has 42 points and White 39.
HANDICAP_GAME = """
    ....XO... ..X.XO.O. .X..XO... ...XXO... .XX.XO.O. ...XXO... .X.XOOO.. ..XXO..O. ...XO....
"""


def handicap_game(*first_commands):
    client, handicap_stones = Client(), ["B3", "B7", "C5", "B5"]
    client(*first_commands, "komi 0.5", "set_free_handicap " + " ".join(handicap_stones))
    for point, stone in enumerate(stones_of(HANDICAP_GAME)):
        if stone and to_vertex(point, 9) not in handicap_stones:
            client(f"play {'bw'[int(stone < 0)]} {to_vertex(point, 9)}")
    return client


def test_white_is_given_a_point_for_each_handicap_stone():
    client = believing(handicap_game(), black_value=1)
    assert client("final_score") == "W+1.5"
    assert client("play b pass", "genmove w") == "pass"
    assert client("undo", "komi 2.5", "final_score") == "W+3.5"
    assert client("clear_board", "final_score") == "W+2.5"


@pytest.mark.parametrize(
    ("rule_set", "score"),
    [("chinese", "W+1.5"), ("aga", "W+0.5"), ("japanese", "W+0.5"), ("new_zealand", "B+2.5")],
)
def test_the_compensation_follows_the_rules(rule_set, score):
    assert handicap_game(f"kgs-rules {rule_set}", "clear_board")("final_score") == score
    assert handicap_game()(f"kgs-rules {rule_set}", "final_score") == score


def test_loadsgf_reads_the_handicap_and_who_is_to_play(tmp_path):
    path, client = tmp_path / "game.sgf", Client()
    for properties, to_play, compensation in [
        ("AB[cc][gg]PL[W]", WHITE, 0),
        ("HA[2]AB[cc][gg]", WHITE, 2),
        ("HA[2]AB[cc][gg]PL[B]", BLACK, 2),
        ("HA[2]AB[cc][gg]PL[W];W[ee]", BLACK, 2),
        (";B[ee];PL[B]", BLACK, 0),
    ]:
        path.write_text(f"(;SZ[9]KM[0.5]{properties})")
        client(f"loadsgf {path}")
        board = client.engine.board
        assert (board.to_play, board.komi, client.engine.komi) == (to_play, 0.5 + compensation, 0.5)


def test_cleanup_captures_the_dead_stones_and_then_passes():
    client = Client().set_up(SEKI_WITH_EYES)
    assert client("komi -30", "play w j5", "play w pass", "genmove b") == "pass"
    moves = [client("play w pass", "kgs-genmove_cleanup b") for _ in range(4)]
    assert (set(moves[:3]), moves[3]) == ({"J6", "H5", "J4"}, "pass")
    assert client("kgs-game_over", "kgs-rules ing") == "? unknown rules"


def test_cleanup_never_resigns():
    client = believing(Client().set_up(SEKI_WITH_EYES), black_value=-1)
    assert client("komi 20.5", "genmove b") == "resign"
    assert client("kgs-genmove_cleanup b") == "pass"
