// Turns clicks on points into moves. Each legal move lists the one or two points to click for it.

// What a click on `point` means, after `selected` (a point or null) was clicked. The answer has
// `moves`, which are those that fit the clicks, or `selected`, or a `problem`.
function readClick(state, board, selected, point) {
  const legal = state.legal_moves;
  if (selected !== null) {
    const moves = legal.filter(({ points }) => points[0] === selected && points.at(-1) === point);
    if (moves.length) return { moves };
    if (point === selected) return { selected: null };
  }
  const starting = legal.filter(({ points }) => points[0] === point);
  if (starting.some(({ points }) => points.length > 1)) return { selected: point };
  if (starting.length) return { moves: starting };

  const name = board.nameOf(point);
  if (selected !== null) {
    // Where a move of this piece has no known end, that might be this point.
    const problem = `The piece on ${board.nameOf(selected)} cannot go to ${name}.`;
    return movesAtOnePoint(state, selected).length ? { selected } : { selected, problem };
  }
  if (state.look.style === "holes") {
    const columnOf = (other) => other % state.look.width;
    const moves = legal.filter(({ points }) => columnOf(points[0]) === columnOf(point));
    return moves.length ? { moves } : { problem: "Nothing can be dropped into that column." };
  }
  if (legal.some(({ points }) => points.length > 1)) {
    const isOwn = state.stones[point] * state.human > 0;
    return { problem: isOwn ? `No move starts at ${name}.` : "Choose one of your pieces first." };
  }
  // The click names one move, so the server can say which rule forbids it.
  if (state.moves_per_point === 1) return { moves: [{ move: point }] };
  return { problem: state.stones[point] ? "That point is taken." : `No move starts at ${name}.` };
}

function movesAtOnePoint(state, point) {
  return state.legal_moves.filter(({ points }) => points.length === 1 && points[0] === point);
}

// The points that are worth marking as playable. None is if all empty points would be,
// nor on a board of lines, where the marks would look like small pieces.
function offeredPoints(state, selected) {
  const paths = state.legal_moves.map(({ points }) => points).filter((points) => points.length);
  if (selected !== null) return paths.filter(([from]) => from === selected).map((points) => points.at(-1));
  if (state.look.style === "points") return [];
  const starts = [...new Set(paths.map(([from]) => from))];
  const empty = state.stones.filter((stone) => !stone).length;
  const isEveryEmptyPoint = starts.length === empty && starts.every((point) => !state.stones[point]);
  return isEveryEmptyPoint ? [] : starts;
}
