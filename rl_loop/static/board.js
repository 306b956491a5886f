// Draws a Go board into an <svg>. Points count from the top left; stones are 1 (Black), -1 or 0.

const COLUMNS = "ABCDEFGHJKLMNOPQRST";

function vertexOf(point, size) {
  return point === size * size ? "pass" : COLUMNS[point % size] + (size - Math.floor(point / size));
}

function drawBoard(svg, { size, height = size, stones, last, dead = [], ownership = [], labels = [], onPoint }) {
  const add = (name, attributes, text = "") => {
    const element = document.createElementNS(svg.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return svg.appendChild(element);
  };
  const centre = (point) => ({ cx: point % size, cy: Math.floor(point / size) });
  const square = (point, side) => {
    const { cx, cy } = centre(point);
    return { x: cx - side / 2, y: cy - side / 2, width: side, height: side };
  };
  const colourOf = (sign) => (sign > 0 ? "black" : "white");

  svg.replaceChildren();
  svg.setAttribute("viewBox", `-1.1 -1.1 ${size + 0.9} ${height + 0.9}`);
  for (let i = 0; i < size; i++) {
    add("path", { class: "grid", d: `M${i} 0V${height - 1}` });
    add("text", { class: "coordinate", x: i, y: -0.78 }, COLUMNS[i]);
  }
  for (let i = 0; i < height; i++) {
    add("path", { class: "grid", d: `M0 ${i}H${size - 1}` });
    add("text", { class: "coordinate", x: -0.78, y: i }, height - i);
  }
  stones.forEach((stone, point) => {
    const faded = dead.includes(point) ? " dead" : "";
    if (stone) add("circle", { class: `stone ${colourOf(stone)}${faded}`, r: 0.47, ...centre(point) });
    if (stone && point === last) add("circle", { class: "last", r: 0.2, ...centre(point) });
  });
  ownership.forEach((owner, point) => {
    if (Math.abs(owner) < 0.2 || owner * stones[point] > 0) return;
    add("rect", { class: `owner ${colourOf(owner)}`, ...square(point, 0.36 * Math.abs(owner)) });
  });
  labels.forEach(({ point, text }, rank) => {
    if (point === size * size) return;
    const { cx, cy } = centre(point);
    add("circle", { class: rank ? "candidate" : "candidate best", r: 0.42, cx, cy });
    add("text", { class: "label", x: cx, y: cy }, text);
  });
  if (!onPoint) return;
  stones.forEach((stone, point) => {
    if (stone) return;
    const target = add("rect", { class: "target", id: vertexOf(point, size), ...square(point, 1) });
    target.addEventListener("click", () => onPoint(point));
  });
}
