"""Results as people read them."""

from collections.abc import Iterator, Mapping
from typing import Any


def of(command: str, result: Mapping[str, Any]) -> str:
    lines = {"evaluate": _match, "rate": _ratings}.get(command, _fields)(result)
    # Names and samples come from files, and must not be able to steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def _fields(fields: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in fields.items():
        if value is None or value in ([], {}):
            continue
        if isinstance(value, Mapping) and any(isinstance(v, Mapping) for v in value.values()):
            yield f"{indent}{name}:"
            yield from _fields(value, indent + "  ")
        elif isinstance(value, str) and "\n" in value:
            yield f"{indent}{name}:"
            yield from (f"{indent}  {line}" for line in value.splitlines())
        else:
            yield f"{indent}{name}: {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_value(part)}" for name, part in value.items())
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def _match(result: Mapping[str, Any]) -> Iterator[str]:
    yield f"{result['player_a']} against {result['player_b']}, {result['games']} games"
    first, second = (f"as {side}" for side in result["sides"])
    width = 1 + max(len(first), len(second))
    records = (("in all", result), (first, result["as_black"]), (second, result["as_white"]))
    for label, record in records:
        counts = ", ".join(f"{record[name]} {name}" for name in ("wins", "losses", "draws"))
        yield f"  {label:{width}} {counts}"
    interval = f"{result['elo_low']:+.0f} to {result['elo_high']:+.0f}"
    yield f"Elo {result['elo']:+.0f} (95% interval {interval}), seed {result['seed']}"
    if verdict := result["sprt"]:
        meaning = {"H0": "ELO0 accepted", "H1": "ELO1 accepted"}.get(verdict, verdict)
        yield f"SPRT: {meaning} (log-likelihood ratio {result['sprt_llr']:.2f})"


def _ratings(result: Mapping[str, Any]) -> Iterator[str]:
    yield f"{'Elo':>6} {'95% interval':>15} {'games':>6} {'best?':>6}  player"
    for rating in result["ratings"]:
        interval = f"{rating['elo_low']:.0f} to {rating['elo_high']:.0f}"
        chance = "" if rating["chance_best"] is None else f"{rating['chance_best']:.0%}"
        figures = f"{rating['elo']:6.0f} {interval:>15} {rating['games']:6} {chance:>6}"
        yield f"{figures}  {rating['player']}"
    yield f"Best model: {result['best']} ({result['games']} games, {result['new_games']} new)"
