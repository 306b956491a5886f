"""Makes a loop that never ends, in a user's file, raise an error.

Nothing can interrupt compiled code from outside, so each loop counts its own turns.
"""

import ast

MOST_TURNS = 10_000_000
COUNT = """
{counter} += 1
if {counter} > {most}:
    raise RuntimeError("`{function}` does not return. This loop has gone round {most:,} times.")
"""


def limit_loops(program: ast.Module) -> ast.Module:
    """The program with a count in the loops of its functions. Every line keeps its number."""
    limited: ast.Module = _Limiter().visit(program)
    return limited


class _Limiter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._functions: list[str] = []  # Those that the current node is in.

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._functions.append(node.name)
        self.generic_visit(node)
        self._functions.pop()
        return node

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        """A loop over a list that it adds to may be endless too, but none over a range is."""
        is_over_range = isinstance(node.iter, ast.Call) and ast.unparse(node.iter.func) == "range"
        return self.generic_visit(node) if is_over_range else self.visit_While(node)

    def visit_While(self, node: ast.While | ast.For) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if not self._functions:
            return node
        counter = f"_turns_{node.lineno}"
        count = COUNT.format(counter=counter, most=MOST_TURNS, function=self._functions[-1])
        node.body[:0] = _statements(count, node)
        return [*_statements(f"{counter} = 0", node), node]


def _statements(source: str, place: ast.stmt) -> list[ast.stmt]:
    program = ast.parse(source)
    for node in ast.walk(program):
        ast.copy_location(node, place)
    return program.body
