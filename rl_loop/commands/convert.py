"""The command `convert`."""

from typing import TYPE_CHECKING

from dual_net.loading.load import load_model
from kosumi_support import checks, files
from kosumi_support.public import public
from selfplay.actors import game_writer
from selfplay.game import choice

if TYPE_CHECKING:
    from selfplay.conversion.sgf_to_records import ConvertResult


@public
def convert(
    model: files.PathLike,
    output_dir: files.PathLike,
    *sources: files.Paths,
    holdout_dir: files.PathLike | None = None,
    holdout_pct: float | None = None,
    seed: int = 0,
) -> "ConvertResult":
    """Turn SGF games into records that fit a model.

    The main line of each game is written with the planes that the model takes. A game's moves and
    the seed decide whether it is held out. A game that either directory holds already is not stored
    again, so the same command goes on after an interruption, and adds the games of new sources.

    Example:
        kosumi convert models/000000-bootstrap data/human games/ --holdout_dir data/human-holdout

    Args:
        model: The model whose board size and input planes the records are to have.
        output_dir: The directory to write the records to.
        sources: The games to read, given as SGF files, archives (.zip, .tar, .tgz, .gz, .bz2, .xz),
            globs or directories.
        holdout_dir: The directory for games that are held out for validation. Without it, none are
            held out.
        holdout_pct: The fraction of the games that is held out. Default: 0.05.
        seed: Another seed holds out other games.
    """
    from selfplay.conversion import sgf_to_records  # It needs Numba, which --help does not.

    seed = checks.checked("seed", seed, int)
    where, holdout_pct = game_writer.destination(output_dir, holdout_dir, holdout_pct)
    network = load_model(model).network
    choice.refuse_other_than_go(network.game, "convert")
    return sgf_to_records.convert(sources, network, where, holdout_pct, seed)
