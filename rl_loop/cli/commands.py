"""The commands: their arguments, their settings and their help."""

from dataclasses import dataclass
from typing import NamedTuple

import dual_net.settings
import rl_loop.settings
from dual_net.support.setting_groups import Groups
from selfplay.actors import generate
from selfplay.matches import evaluate
from selfplay.settings import ENGINE_GROUPS


class Argument(NamedTuple):
    """A positional argument."""

    name: str
    doc: str
    nargs: str | None = None


class Flag(NamedTuple):
    """A flag that says what to do this once, and so is no setting."""

    name: str
    kind: type
    doc: str
    can_be_cleared: bool = False


@dataclass(frozen=True)
class Command:
    name: str  # Also that of its function in `rl_loop`.
    summary: str
    example: str
    arguments: tuple[Argument, ...]
    flags: tuple[Flag, ...] = ()
    settings: Groups = ()


MODEL = Argument(
    "MODEL", "A model's prefix or any of its files, a run directory, a Minigo .pb or pretrained."
)
RECORDS = Argument("RECORDS", "Record files, globs or directories.", "+")
OUTPUT_DIR = Argument("OUTPUT_DIR", "Where the records go.")
PLAYER = "A MODEL, random, gnugo, gnugo:LEVEL or gtp:COMMAND."

WARM_START = Flag(
    "warm_start_from", str, "Start from the weights of this model, of any board size."
)
CHECKPOINT = Flag("checkpoint_name", str, "A checkpoint's name or step. Default: the newest.")
SGF_DIR = Flag("sgf_dir", str, "Where to write each game as SGF.")
RAY = Flag("ray", str, "Play through Ray: local starts it here, HOST:PORT joins a cluster.")
HOLDOUT = (
    Flag("holdout_dir", str, "Where holdout games go. Without it, none are held out."),
    Flag("holdout_pct", float, "Fraction of the games held out. Default: 0.05."),
)

COMMANDS = (
    Command(
        "loop",
        "Play and train, generation after generation. Run it again to resume.",
        "loop runs/9x9 --minutes 10",
        (Argument("RUN_DIR", "Where the run keeps everything."),),
        (
            Flag("minutes", float, "Stop after this long. Default: run until Ctrl-C."),
            Flag("generations", int, "Stop after this many more generations."),
            WARM_START,
            RAY,
        ),
        rl_loop.settings.GROUPS,
    ),
    Command(
        "bootstrap",
        "Make a new network and export it as the first model.",
        "bootstrap work models/000000-bootstrap --board_size 9",
        (
            Argument("WORKING_DIR", "Where training will go on. Default: none is kept.", "?"),
            Argument("MODEL_SAVE_PATH", "The prefix of the model's files."),
        ),
        (WARM_START,),
        dual_net.settings.GROUPS,
    ),
    Command(
        "selfplay",
        "Have a model play itself, and write the games as records.",
        "selfplay models/000000-bootstrap data/selfplay --holdout_dir data/holdout",
        (MODEL, OUTPUT_DIR),
        (
            Flag("games", int, f"Games to play. Default: {generate.DEFAULT_GAMES}."),
            *HOLDOUT,
            SGF_DIR,
            RAY,
        ),
        generate.GROUPS,
    ),
    Command(
        "train",
        "Train on records. By default, in proportion to those that are new, as the loop does.",
        "train work data/selfplay --model_save_path models/000001",
        (Argument("WORKING_DIR", "A directory made by bootstrap."), RECORDS),
        (
            Flag("steps", int, "Take this many steps, on all the records."),
            Flag("max_steps", int, "Train up to this step, on all the records."),
            Flag("model_save_path", str, "Export a model with this prefix afterwards."),
        ),
        dual_net.settings.GROUPS,
    ),
    Command(
        "validate",
        "Measure costs and accuracy on records, reading each example once.",
        "validate work data/holdout",
        (Argument("WORKING_DIR", "A working directory, or a MODEL."), RECORDS),
        (CHECKPOINT, Flag("validate_name", str, "Names the curves in TensorBoard.")),
        dual_net.settings.GROUPS,
    ),
    Command(
        "export",
        "Export a checkpoint as a model, or for serving.",
        "export work models/000001",
        (
            Argument("WORKING_DIR", "A working or run directory; for serving, also a MODEL."),
            Argument("MODEL_PATH", "A model's prefix, a SavedModel's directory, or else the file."),
        ),
        (
            CHECKPOINT,
            Flag("format", str, "model (the default), saved_model, frozen or onnx."),
            Flag("overwrite", bool, "Replace what is there."),
        ),
    ),
    Command(
        "evaluate",
        "Play a match, and give the Elo difference with its 95% interval.",
        "evaluate runs/9x9 gnugo --games 40",
        (Argument("PLAYER_A", PLAYER), Argument("PLAYER_B", "The same, for the opponent.")),
        (
            Flag(
                "games",
                int,
                f"An even number. Default: {evaluate.DEFAULT_GAMES}, "
                f"or up to {evaluate.SPRT_GAMES} with --sprt.",
            ),
            Flag("readouts_a", int, "Readouts for A alone."),
            Flag("readouts_b", int, "Readouts for B alone."),
            Flag("sprt", str, "ELO0,ELO1: stop once it is clear which is nearer to A's lead."),
            Flag("board_size", int, "For a match without a model. Default: 9."),
            SGF_DIR,
        ),
        evaluate.GROUPS,
    ),
    Command(
        "rate",
        "Rate the generations of one or more runs on one Elo scale. Each call adds games.",
        "rate runs/9x9 --anchors gnugo",
        (Argument("RUN_DIR", "Runs of one board size.", "+"),),
        (
            Flag(
                "anchors",
                str,
                "More PLAYERs, with commas between and gtp: ones last. The first is 0 Elo.",
            ),
            Flag("games", int, "Games to add; 0 only shows the ratings. Default: 40 a player."),
            Flag(
                "models",
                int,
                "Generations of each run, or more if more were rated before. Default: 12.",
            ),
        ),
        rl_loop.settings.RATE_GROUPS,
    ),
    Command(
        "gtp",
        "Be a Go engine for Sabaki, GoGui, Lizzie and the like.",
        "gtp runs/9x9 --readouts 1600",
        (MODEL,),
        settings=ENGINE_GROUPS,
    ),
    Command(
        "play",
        "Play against a model in the browser.",
        "play runs/9x9",
        (MODEL,),
        (
            Flag("port", int, f"On this machine alone. Default: {rl_loop.settings.DEFAULT_PORT}."),
            Flag("komi", float, "Points added to White's area. Default: the model's."),
            Flag("seed", int, "Seed of the engine. Default: fresh."),
        ),
    ),
    Command(
        "report",
        "Write a page on how a run is going, or on several side by side.",
        "report runs/9x9",
        (Argument("RUN_DIR", "One or more runs.", "+"),),
        (Flag("output", str, "Default: report.html in the run; for several, comparison.html."),),
    ),
    Command(
        "convert",
        "Turn SGF games into records that fit a model.",
        "convert models/000000-bootstrap data/human games/ --holdout_dir data/human-holdout",
        (
            MODEL,
            OUTPUT_DIR,
            Argument(
                "SOURCES",
                "SGF files, archives (.zip, .tar, .tgz, .gz, .bz2, .xz), globs or directories.",
                "+",
            ),
        ),
        (*HOLDOUT, Flag("seed", int, "Changes which games are held out. Default: 0.")),
    ),
    Command(
        "inspect",
        "Describe records, a model, a working directory or a run.",
        "inspect runs/9x9/data/holdout",
        (Argument("PATH", "What to describe."),),
    ),
)
