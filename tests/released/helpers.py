"""What the tests of the second release share."""

import json

from tests.helpers import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
RELEASED = json.loads((FIXTURES / "surface_2.json").read_text())


def keys_of(value, prefix=""):
    """The keys at every depth of a JSON value, joined by dots."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {
        key
        for name, item in value.items()
        for key in [prefix + name, *keys_of(item, f"{prefix}{name}.")]
    }


def settings_of(command):
    """Each setting that the command takes, with a valid value."""
    groups = (RELEASED["settings"][group] for group in RELEASED["commands"][command]["settings"])
    return {name: value for group in groups for name, value in group.items()}
