"""The settings that choose a game's rules. Models carry those rules for their players."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from kosumi_support.errors import UserError
from kosumi_support.settings.groups import Settings, setting
from kosumi_support.settings.resolved import Resolved, as_value

Rules: TypeAlias = Mapping[str, float]  # By name. A game's file declares them in `RULES`.

RULE = re.compile(r"\s*(\w+)\s*=\s*(-?\d{1,15}(?:\.\d+)?(?:e-?\d\d?)?|true|false)\s*", re.I)


@dataclass(frozen=True)
class RuleSettings(Settings):
    """The rules that a game lets you choose."""

    rules: str | None = setting(
        None,
        "Values for the rules that the game declares, as NAME=VALUE with commas between them. "
        "Default: those of the model's run, or else the game's own.",
    )
    komi: float | None = setting(
        None,
        "Short for --rules komi=X. In Go, the points that are added to White's area: a multiple "
        "of 0.5 from -63.5 to 63.5. Default: that of the model's run, or else 7.5.",
        everyday=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.by_name()

    def by_name(self) -> dict[str, float]:
        try:
            matches: Any = map(RULE.fullmatch, self.rules.split(",") if self.rules else [])
            rules = {match[1]: json.loads(match[2].lower()) for match in matches}
        except (TypeError, ValueError):
            raise UserError(
                "rules takes NAME=VALUE with commas between them, where a value is a number, true "
                f"or false, as in komi=6.5. It cannot take {self.rules!r:.100}."
            ) from None
        return rules if self.komi is None else rules | {"komi": self.komi}


def given_rules(rules: Rules | str | None, komi: float | None = None) -> Rules:
    """Those that a user has passed to a function, as a dict or as the setting's text."""
    return RuleSettings(as_value(rules, can_be_cleared=True), komi).by_name()


def rules_in(settings: Resolved) -> Rules:
    """Those that a run has stored. The user's win, whichever of the two settings names them."""
    derived, given = (RuleSettings.pick(values) for values in (settings.derived, settings.given))
    return derived.by_name() | given.by_name()


def as_settings(rules: Rules) -> dict[str, Any]:
    """The values of `RuleSettings` that choose these rules."""
    others = ",".join(f"{name}={value}" for name, value in rules.items() if name != "komi")
    return {"rules": others or None, "komi": rules.get("komi")}


def as_flags(rules: Rules) -> str:
    return " ".join(
        f"--{n} {value}" for n, value in as_settings(rules).items() if value is not None
    )
