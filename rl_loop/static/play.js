// The page holds no game of its own: each action returns the whole state, which is then drawn.

const byId = (id) => document.getElementById(id);
const percent = (share) => Math.round(100 * share);
let state;
let busy = false;

async function act(action, details = {}) {
  if (busy) return;
  busy = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(action, { method: "POST", headers, body: JSON.stringify(details) });
    const answer = await response.json();
    byId("problem").textContent = answer.error ?? "";
    if (response.ok) state = answer;
  } catch {
    byId("problem").textContent = "The server does not answer. Start it again, and reload.";
    return;
  } finally {
    busy = false;
  }
  show();
  if (!state.result && state.to_play !== state.human && action !== "reply") await act("reply");
}

function status() {
  if (state.result) {
    const [winner, margin] = state.result.split("+");
    const how = margin === "R" ? "resignation" : `${margin} points`;
    return margin ? `${winner === "B" ? "Black" : "White"} wins by ${how}.` : "A draw.";
  }
  if (state.to_play !== state.human) return "Kosumi is thinking…";
  const passed = state.last === state.size ** 2 ? "Kosumi passed. " : "";
  return `${passed}Your move, as ${state.human > 0 ? "Black" : "White"}.`;
}

function show() {
  const yourTurn = !state.result && state.to_play === state.human;
  const labels = state.candidates.map(({ point, wins }) => ({ point, text: percent(wins) }));
  drawBoard(byId("board"), {
    ...state,
    ownership: state.result || byId("ownership").checked ? state.ownership : [],
    labels: byId("candidates").checked ? labels : [],
    onPoint: yourTurn ? (point) => act("play", { point }) : undefined,
  });
  byId("model").textContent = `${state.model} · komi ${state.komi} · area scoring`;
  byId("status").textContent = status();
  byId("pass").disabled = byId("resign").disabled = !yourTurn;
  byId("undo").disabled = !state.can_undo;
  if (state.black_wins !== null) {
    byId("bar").firstChild.style.width = `${percent(state.black_wins)}%`;
    byId("chances").textContent = `Black's win rate: ${percent(state.black_wins)}%`;
  }
  const handicaps = byId("new").handicap;
  if (!handicaps.length) state.handicaps.forEach((n) => handicaps.add(new Option(n || "None", n)));
}

byId("pass").onclick = () => act("play", { point: state.size ** 2 });
byId("undo").onclick = () => act("undo");
byId("resign").onclick = () => act("resign");
byId("candidates").onchange = byId("ownership").onchange = show;
byId("new").onsubmit = (event) => {
  event.preventDefault();
  act("new", Object.fromEntries([...new FormData(event.target)].map(([k, v]) => [k, Number(v)])));
};
act("state");
