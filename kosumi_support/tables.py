"""A small table of results, as text for a terminal or as HTML for a notebook."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]

    def lines(self) -> Iterator[str]:
        cells = [[str(cell) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        yield self.title
        for row in cells:
            yield f"  {'  '.join(map(str.ljust, row, widths))}".rstrip()

    def html(self) -> str:
        def row_of(tag: str, cells: Sequence[object]) -> str:
            each = (f'<{tag} style="text-align: left">{escape(str(c))}</{tag}>' for c in cells)
            return f"<tr>{''.join(each)}</tr>"

        body = "".join(row_of("td", row) for row in self.rows)
        head = row_of("th", self.headings)
        return (
            f"<p>{escape(self.title)}</p><table><thead>{head}</thead><tbody>{body}</tbody></table>"
        )
