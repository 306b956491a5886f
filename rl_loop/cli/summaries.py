"""Results as people read them."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from rl_loop.ratings.fit import MEASURES, keys_of
from selfplay.matches.statistics import return_text


def fields_of(result: Any) -> dict[str, Any]:
    return result if isinstance(result, dict) else dataclasses.asdict(result)


def of(command: str, result: Any) -> str:
    fields = fields_of(result)
    summarize = {
        "evaluate": _returns if "mean_return" in fields else _match,
        "experiment": _experiment,
        "rate": _ratings,
        "report": _report,
        "validate": _validation,
    }.get(command, _fields)
    lines = _analysis(result) if command == "analyze" else summarize(fields)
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


def _analysis(result: Any) -> Iterator[str]:
    if not result.balance:
        yield from result.position.splitlines()
    for table in result.tables():
        yield from table.lines()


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


def _returns(result: Mapping[str, Any]) -> Iterator[str]:
    def with_interval(key: str, sign: str = "") -> str:
        mean, low, high = (return_text(result[each], sign) for each in keys_of(key))
        return f"{mean} (95% interval {low} to {high})"

    yield f"{result['player_a']}, {result['games']} games, seed {result['seed']}"
    yield f"mean return {with_interval('mean_return')}"
    if result["player_b"]:
        yield f"{result['player_b']}, with the same dice: {return_text(result['mean_return_b'])}"
        yield f"lead {with_interval('lead', '+')}"


def _validation(result: Mapping[str, Any]) -> Iterator[str]:
    rows, recent = result["checkpoints"], result["recent"]
    if rows is None:
        yield from _fields({name: value for name, value in result.items() if name != "recent"})
        if recent:
            yield (
                f"On the newest {recent['examples']:,} examples alone, the loss is "
                f"{recent['loss']:.5g}. Older games come from weaker play, so judge overfitting "
                "by this figure."
            )
        return
    headings = {"loss": "loss", "policy_cost": "policy", "value_cost": "value"}
    headings |= {"policy_accuracy_top_1": "top-1", "recent_loss": "recent loss"}
    width = max(len(row["checkpoint"]) for row in rows)
    rows = [row | {"recent_loss": row["recent"]["loss"]} if recent else row for row in rows]
    shown = [name for name in headings if all(name in row for row in rows)]
    yield f"{'checkpoint':{width}}" + "".join(f"{headings[name]:>13}" for name in shown)
    for row in rows:
        figures = "".join(f"{row[name]:13.4f}" for name in shown)
        yield f"{row['checkpoint']:{width}}{figures}{'  best' if row['best'] else ''}"
    yield f"{result['best']} has the least loss on these {result['examples']:,} examples."
    yield from _fields({"skipped_files": result["skipped_files"]})


def _report(result: Mapping[str, Any]) -> Iterator[str]:
    for answers in result["answers"]:
        yield f"{answers['run']}:"
        yield from (f"  {answer['question']} {answer['answer']}" for answer in answers["answers"])
    yield f"report: {result['report']}"


def _experiment(result: Mapping[str, Any]) -> Iterator[str]:
    measure = MEASURES[result["measure"]]
    width = max(6, len(measure.name))
    if result["effects"]:
        yield f"{measure.name:>{width}} {'95% interval':>{width + 9}}  value"
    for effect in result["effects"]:
        gain, low, high = (effect[key] for key in keys_of(measure.gain_key))
        interval = "" if low is None else measure.range_text(low, high)
        interval = "the baseline" if low == high == 0 else interval
        figure = "?" if gain is None else measure.text(gain, "+")
        yield f"{figure:>{width}} {interval:>{width + 9}}  {effect['setting']} {effect['value']}"
    yield from result["notes"]
    yield from (f"{arm['arm']}: {arm['summary']}" for arm in result["arms"])
    if result["report"]:
        yield f"report: {result['report']}"


def _ratings(result: Mapping[str, Any]) -> Iterator[str]:
    measure = MEASURES[result["measure"]]
    width = max(6, len(measure.name))
    yield f"{measure.name:>{width}} {'95% interval':>{width + 9}} {'games':>6} {'best?':>6}  player"
    for rating in result["ratings"]:
        strength, low, high = (rating[key] for key in keys_of(measure.key))
        interval = measure.range_text(low, high, sign="")
        chance = "" if rating["chance_best"] is None else f"{rating['chance_best']:.0%}"
        figures = f"{measure.text(strength):>{width}} {interval:>{width + 9}}"
        yield f"{figures} {rating['games']:6} {chance:>6}  {rating['player']}"
    yield f"Best model: {result['best']} ({result['games']} games, {result['new_games']} new)"
