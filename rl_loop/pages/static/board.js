// Draws any game's board into an <svg>, from the `look` that selfplay/game/drawing.py describes.
// Points count from the top left. A piece is above 0 for the first player, below for the second.

const HEXAGON_RADIUS = 1 / Math.sqrt(3); // Neighbours are one unit apart in every style.
const ARROW_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function addShape(parent, name, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// A colour that can be read on `colour`, which is written as #rgb or #rrggbb.
function inkOn(colour) {
  const digits = colour.length === 4 ? colour.replace(/\w/g, "$&$&") : colour;
  const [red, green, blue] = digits.match(/\w\w/g).map((pair) => parseInt(pair, 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 108 ? "#2b2416" : "#f4f6f8";
}

const sideOf = (sign) => (sign > 0 ? "first" : "second");
const ofPlayer = (pair, sign) => pair[sign > 0 ? 0 : 1];

class Board {
  // A board that `isTurned` is seen from the second player's side.
  constructor(svg, look, isTurned = false) {
    Object.assign(this, { svg, look, isTurned, isHexagonal: look.style === "hexagons", targets: [] });
    this.points = [...Array(look.width * look.height).keys()];
    svg.replaceChildren();
    svg.toggleAttribute("hidden", !look.width); // Such a game is shown as text.
    svg.setAttribute("class", `board ${look.style}`);
    svg.style.setProperty("--board", look.board_colour);
    if (this.isHexagonal) svg.style.removeProperty("--board-ink");
    else svg.style.setProperty("--board-ink", inkOn(look.board_colour));
    svg.parentElement.style.setProperty("--first", look.piece_colours[0]);
    svg.parentElement.style.setProperty("--second", look.piece_colours[1]);

    const background = addShape(svg, "g", { "aria-hidden": true });
    this.drawEdges(background);
    this.drawGrid(background);
    this.drawLabels(background);
    this.marks = addShape(svg, "g", { "aria-hidden": true });
    // The style sheet keeps the labels legible by this.
    const scale = () => svg.style.setProperty("--pixels", svg.clientWidth / svg.viewBox.baseVal.width || 40);
    new ResizeObserver(scale).observe(svg);
  }

  // Geometry.

  rowAndColumn(point) {
    return [Math.floor(point / this.look.width), point % this.look.width];
  }

  place(row, column) {
    if (!this.isHexagonal) return { cx: column, cy: row };
    return { cx: column + row / 2, cy: row * 1.5 * HEXAGON_RADIUS };
  }

  // The point at whose place on an unturned board this one is shown. It works both ways.
  shown(point) {
    return this.isTurned ? this.points.length - 1 - point : point;
  }

  centre(point) {
    return this.place(...this.rowAndColumn(this.shown(point)));
  }

  // Clockwise: from the top of a hexagon, or from the top left of a square.
  corners(point) {
    const { cx, cy } = this.centre(point);
    const r = HEXAGON_RADIUS;
    const offsets = this.isHexagonal
      ? [[0, -r], [0.5, -r / 2], [0.5, r / 2], [0, r], [-0.5, r / 2], [-0.5, -r / 2]]
      : [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
    return offsets.map(([right, down]) => `${cx + right},${cy + down}`);
  }

  nameOf(point) {
    const [row, column] = this.rowAndColumn(point);
    const { columns, rows } = this.look;
    if (rows.length) return columns[column] + rows[row];
    return `column ${columns[column]}, row ${row + 1} from the top`;
  }

  // The empty board.

  drawEdges(layer) {
    const { width, height, edge_owners: [ofRows, ofColumns] } = this.look;
    const [top, bottom, left, right] = this.isHexagonal
      ? [[5, 0, 1], [4, 3, 2], [5, 4, 3], [0, 1, 2]]
      : [[0, 1], [3, 2], [0, 3], [1, 2]];
    const edges = [
      [ofRows, top, (row) => row === 0],
      [ofRows, bottom, (row) => row === height - 1],
      [ofColumns, left, (_, column) => column === 0],
      [ofColumns, right, (_, column) => column === width - 1],
    ].filter(([owner]) => owner);
    for (const isOutline of [true, false]) {
      for (const [owner, outerCorners, isOnEdge] of edges) {
        const points = this.points
          .filter((point) => isOnEdge(...this.rowAndColumn(point)))
          .map((point) => this.shown(point))
          .flatMap((point) => outerCorners.map((index) => this.corners(point)[index]))
          .join(" ");
        addShape(layer, "polyline", { class: `edge ${isOutline ? "outline" : sideOf(owner)}`, points });
      }
    }
  }

  drawGrid(layer) {
    const { width, height, style } = this.look;
    const add = (name, attributes) => addShape(layer, name, { class: "grid", ...attributes });
    if (style === "points") {
      for (let column = 0; column < width; column++) add("path", { d: `M${column} 0V${height - 1}` });
      for (let row = 0; row < height; row++) add("path", { d: `M0 ${row}H${width - 1}` });
      for (const point of this.look.stars) add("circle", { class: "star", r: 0.1, ...this.centre(point) });
      return;
    }
    for (const point of this.points) {
      const [row, column] = this.rowAndColumn(point);
      const shade = style === "chequered" && (row + column) % 2 ? " dark" : "";
      if (style === "holes") add("circle", { r: 0.42, ...this.centre(point) });
      else add("polygon", { class: `grid${shade}`, points: this.corners(point).join(" ") });
    }
  }

  // Also sizes the picture, whose margins depend on the labels.
  drawLabels(layer) {
    const { width, height, columns, rows } = this.look;
    const isLarge = width > 11; // Its labels may be larger than usual, beside its points.
    const gap = this.isHexagonal ? 1.1 : isLarge ? 1 : 0.8;
    const inOrder = (labels) => (this.isTurned ? [...labels].reverse() : labels);
    const label = (text, { cx, cy }) => addShape(layer, "text", { class: "coordinate", x: cx, y: cy }, text);
    inOrder(columns).forEach((text, column) => label(text, this.place(-gap, column)));
    inOrder(rows).forEach((text, row) => label(text, this.place(row, -gap)));

    const end = this.place(height - 1, width - 1);
    const [labelled, bare] = [gap + (isLarge ? 0.5 : 0.35), this.isHexagonal ? 1 : 0.8];
    const left = rows.length ? labelled : bare;
    const [across, down] = [left + end.cx + bare, labelled + end.cy + bare];
    this.svg.setAttribute("viewBox", `${-left} ${-labelled} ${across} ${down}`);
    this.svg.style.setProperty("--aspect", across / down);
  }

  // A position. `last` has the points of the last move, `offers` those that can be played now, and
  // each of `candidates` the points of a move with the text to show for it. A `preview` is a point with
  // the piece that a move would put there.

  draw({ stones, last = [], dead = [], ownership = [], offers = [], selected = null, candidates = [], preview }) {
    const add = (...shape) => addShape(this.marks, ...shape);
    const circle = (point, kind, r, more) => add("circle", { class: kind, r, ...this.centre(point), ...more });
    const write = (point, kind, text, more) => {
      const { cx, cy } = this.centre(point);
      add("text", { class: kind, x: cx, y: cy, ...more }, text);
    };
    const inkOf = (piece) => inkOn(ofPlayer(this.look.piece_colours, piece));
    const glyphOf = (piece) => this.look.glyphs[Math.abs(piece)];
    const radius = this.look.style === "points" ? 0.47 : 0.41;
    const drawPiece = (point, piece, kind) => {
      if (glyphOf(piece)) return write(point, `glyph ${sideOf(piece)} ${kind}`, glyphOf(piece), { stroke: inkOf(piece) });
      circle(point, `stone ${sideOf(piece)} ${kind}`, radius);
      const rank = String(Math.abs(piece));
      const size = Math.min(0.4, 1.05 / rank.length);
      if (Math.abs(piece) > 1) write(point, "rank", rank, { fill: inkOf(piece), "font-size": size });
    };
    // A ring would hide a glyph, so its cell is tinted instead.
    const hasGlyphs = Object.keys(this.look.glyphs).length > 0;
    const tint = (point, kind) => add("polygon", { class: `tint ${kind}`, points: this.corners(point).join(" ") });

    this.marks.replaceChildren();
    if (hasGlyphs) for (const point of last) tint(point, "moved");
    if (hasGlyphs && selected !== null) tint(selected, "chosen");
    stones.forEach((stone, point) => stone && drawPiece(point, stone, dead.includes(point) ? "dead" : ""));
    if (preview?.piece) drawPiece(preview.point, preview.piece, "preview");
    for (const point of hasGlyphs ? [] : last) {
      if (stones[point]) circle(point, "last", 0.26, { stroke: inkOf(stones[point]) });
      else circle(point, "origin", 0.3);
    }
    ownership.forEach((owner, point) => {
      if (Math.abs(owner) < 0.2 || owner * stones[point] > 0) return;
      const { cx, cy } = this.centre(point);
      const side = 0.36 * Math.abs(owner);
      const square = { x: cx - side / 2, y: cy - side / 2, width: side, height: side };
      add("rect", { class: `owner ${sideOf(owner)}`, ...square });
    });
    this.drawCandidates(candidates, write);
    if (selected !== null && !hasGlyphs) circle(selected, "selected", radius);
    if (preview) circle(preview.point, "selected", radius);
    for (const point of offers) {
      const isCovered = candidates.some(({ points }) => points.at(-1) === point);
      if (selected !== null) circle(point, "destination", radius);
      else if (!stones[point] && !isCovered) circle(point, "offer", 0.1);
    }
    this.describePoints({ stones, last, dead, offers, selected });
  }

  // Where two candidates end on one point, only the better one is drawn.
  drawCandidates(candidates, write) {
    const taken = new Set();
    candidates.forEach(({ points, text }, rank) => {
      const end = points.at(-1);
      if (end === undefined || taken.has(end)) return;
      taken.add(end);
      const [from, to] = [this.centre(points[0]), this.centre(end)];
      const line = `M${from.cx} ${from.cy}L${to.cx} ${to.cy}`;
      if (points.length > 1) addShape(this.marks, "path", { class: "arrow", d: line });
      // A tag and not a disc, which would be taken for a piece or hide the one beneath it.
      const tag = { x: to.cx - 0.3, y: to.cy - 0.19, width: 0.6, height: 0.38, rx: 0.1 };
      addShape(this.marks, "rect", { class: rank ? "candidate" : "candidate best", ...tag });
      write(end, "label", text);
    });
  }

  // Input. The targets outlive each `draw`, so that the keyboard's focus stays where it is.

  listen(onPoint) {
    let row;
    for (const place of this.points) {
      const point = this.shown(place);
      if (place % this.look.width === 0) row = addShape(this.svg, "g", { role: "row" });
      const target = addShape(row, "polygon", {
        class: "target",
        role: "gridcell",
        tabindex: place ? -1 : 0,
        points: this.corners(point).join(" "),
      });
      target.addEventListener("click", (event) => {
        this.focus(point);
        onPoint(point, event);
      });
      target.addEventListener("keydown", (event) => {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        if (event.key in ARROW_KEYS) this.focus(this.neighbour(point, ...ARROW_KEYS[event.key]));
        else if (event.key === "Enter" || event.key === " ") onPoint(point, event);
        else return;
        event.preventDefault();
      });
      this.targets[point] = target;
    }
  }

  // At the edge of the board, the point itself.
  neighbour(point, down, right) {
    const { width, height } = this.look;
    const [row, column] = this.rowAndColumn(this.shown(point));
    const within = (index, count) => Math.max(0, Math.min(index, count - 1));
    return this.shown(within(row + down, height) * width + within(column + right, width));
  }

  // The board is one stop for Tab, at the point that was visited last.
  focus(point) {
    this.targets.forEach((target, other) => target.setAttribute("tabindex", other === point ? 0 : -1));
    this.targets[point].focus();
  }

  describePoints({ stones, last, dead, offers, selected }) {
    this.targets.forEach((target, point) => {
      const stone = stones[point];
      const words = [
        this.nameOf(point),
        stone ? ofPlayer(this.look.players, stone) : "empty",
        this.look.glyphs[Math.abs(stone)] ?? (Math.abs(stone) > 1 && `kind ${Math.abs(stone)}`),
        dead.includes(point) && "dead",
        last.includes(point) && "last move",
        point === selected && "selected",
        offers.includes(point) && "playable",
      ];
      target.setAttribute("aria-label", words.filter(Boolean).join(", "));
    });
  }
}
