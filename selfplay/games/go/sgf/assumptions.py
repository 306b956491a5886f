"""What Kosumi has to assume where an SGF game is unclear, in the words that the user reads."""

import enum


class Assumption(enum.Enum):
    MISSING_SEMICOLON = (
        "a game that opens without a semicolon, as Sina's do, is read as if with one"
    )
    STRAY_TEXT = "stray text between nodes is ignored"
    NO_KOMI = "a game that gives no komi has a komi of 0"
    KOMI_IN_KO = "where there is no KM, a number in KO is the komi, as in Sina's files"
    KOMI_IN_HUNDREDTHS = "a komi such as 650 or 375 is in hundredths, as Fox writes it"
    KOMI_IN_STONES = "a komi such as 3.75 is in stones, which are worth two points each"
    FOX_EVEN_KOMI = "Fox's KM[0] in an even game means 7.5 under Chinese rules, and otherwise 6.5"
    FOX_HANDICAP_KOMI = "a Fox handicap game that gives an even game's komi has a komi of 0.5"
    HANDICAP_AS_MOVES = "Black's opening moves in a handicap game are the handicap stones"
    UNREADABLE_RESULT = (
        "a game whose result cannot be read has no winner, and trains the policy only"
    )
    SUICIDE = "a game with a suicide is used up to that move, and keeps its result"
