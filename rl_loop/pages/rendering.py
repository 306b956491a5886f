"""Fills in the reports' templates. Jinja2 escapes every value, so users' text stays text."""

import base64
import re
from importlib import resources
from typing import Any

import jinja2
import markupsafe


def static(name: str) -> str:
    """One of the files that the reports and the board share."""
    return (resources.files("rl_loop.pages") / "static" / name).read_text("utf-8")


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rl_loop.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["static"] = static
    environment.filters |= {"data_url": _data_url, "with_code": _with_code}
    return environment.get_template(template).render(values)


def _with_code(text: str) -> markupsafe.Markup:
    """Messages are written for a terminal, with a command between backticks."""
    return markupsafe.Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(markupsafe.escape(text))))


def _data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode(errors="replace")).decode()
