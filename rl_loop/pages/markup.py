"""The parts that the HTML reports are made of. A page is one file, and loads nothing."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from rl_loop.pages.assets import static

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def head(subject: str) -> str:
    title = f"Kosumi: {escape(subject)}"
    return f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{title}</title><style>{static("style.css")}</style><h1>{title}</h1>"""


def heading(question: str, note: str) -> str:
    """Both are HTML."""
    return f'<h2>{question}</h2><p class="note">{note}</p>'


def panels(contents: Iterable[str], size: str = "") -> str:
    return f'<div class="panels {size}">{"".join(contents)}</div>'


def image(svg: str, description: str) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode(errors="replace")).decode()
    return f'<img alt="{escape(description)}" src="{source}">'


def table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = ["<tr>" + "".join(f"<th>{escape(text)}" for text in headings)] if headings else []
    lines += ["<tr>" + "".join(f"<td>{escape(str(cell))}" for cell in row) for row in rows]
    return f'<div class="wide"><table>{"".join(lines)}</table></div>'
