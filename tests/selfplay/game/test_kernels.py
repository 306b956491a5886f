from selfplay.game import choice
from selfplay.game.loading import compilable, game_files
from tests.small_games import written


def test_two_sizes_of_a_game_share_no_name_of_compiled_code():
    """Loaded from the cache into one process, the second would run the first one's code."""
    names = []
    for size in (5, 9):
        game = choice.new_game("hex", size)
        variant = compilable.variant_of(game.definition, game.start().dtype)
        rules = compilable.copy_of(game.definition, variant, compiled=False)
        functions = rules.play, rules.play.__globals__["link_chain"], rules.copy_state
        names.append({function.__qualname__ for function in functions})
    assert not names[0] & names[1]


def test_a_value_from_another_file_tells_kernels_apart(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    written(tmp_path, "tables_of_a_game", "import numpy\nKEYS, UNUSED = numpy.arange(3), 0")
    source = "import tables_of_a_game\ndef key(i): return tables_of_a_game.KEYS[i]"
    file = game_files.GameFile.read(written(tmp_path, "game", source))

    def variant():
        return compilable.variant_of(game_files.run(file, "a_game"), None)

    first, tables = variant(), __import__("tables_of_a_game")
    tables.UNUSED = 1
    assert variant() == first
    tables.KEYS[2] = 7
    assert variant() != first
