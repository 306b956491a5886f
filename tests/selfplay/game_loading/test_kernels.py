from selfplay import game_choice
from selfplay.game_loading import kernels


def test_two_sizes_of_a_game_share_no_name_of_compiled_code():
    """Loaded from the cache into one process, the second would run the first one's code."""
    names = []
    for size in (5, 9):
        game = game_choice.new_game("hex", size)
        rules = kernels._compilable_copy(
            game.definition, kernels._variant(game.definition, game.start().dtype)
        )
        functions = rules.play, rules.play.__globals__["link_chain"], rules.copy_state
        names.append({function.__qualname__ for function in functions})
    assert not names[0] & names[1]
