// Fills the panel beside the board. All text goes in as text, since it may come from a user's file.

const byId = (id) => document.getElementById(id);
const percent = (share) => Math.round(100 * share);
const isYourTurn = (state) => !state.result && state.to_play === state.human;
const isAlone = (state) => state.look.players.length === 1;
const isEnginesTurn = (state) => !state.result && state.to_play !== state.human;

function element(name, text = "", ...children) {
  const made = document.createElement(name);
  made.append(text, ...children);
  return made;
}

// A screen reader repeats a live region whenever it is written to.
function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function statusOf(state) {
  const moves = state.engine_moves.join(", then ");
  let played = moves && `Kosumi played ${moves}. `;
  if (moves === "pass") played = "Kosumi passed. ";
  if (state.result) return played + state.verdict;
  if (isEnginesTurn(state)) return `${played}Kosumi is thinking…`;
  const [only, other] = state.legal_moves;
  const isForcedOffBoard = !other && !only.points.length;
  const forced = isForcedOffBoard ? ` All you can play is “${only.text}”.` : "";
  const side = isAlone(state) ? "" : `, as ${ofPlayer(state.look.players, state.human)}`;
  const ending = state.legal_moves.some((move) => move.ends_game) ? " If you pass, the game ends." : "";
  return `${played}Your move${side}.${forced}${ending}`;
}

// The engine's choice first, each as its legal move with `wins` in percent or, for a lone player, its `earns`.
function candidatesOf(state) {
  return state.candidates.map(({ point, wins, earns }) => ({
    ...state.legal_moves.find(({ move }) => move === point),
    wins: percent(wins),
    earns,
  }));
}

function showChances(state, candidates) {
  byId("bar").hidden = isAlone(state);
  if (isAlone(state)) {
    say("chances", state.result ? "" : `Kosumi would expect a return of ${state.candidates[0].earns}.`);
    return say("hints", hintOf(candidates, "the return that it expects", ({ earns }) => earns));
  }
  if (state.black_wins !== null) {
    byId("bar").firstChild.style.width = `${percent(state.black_wins)}%`;
    say("chances", `${state.look.players[0]}'s win rate: ${percent(state.black_wins)}%`);
  }
  say("hints", hintOf(candidates, "your win rate", ({ wins }) => `${wins}%`));
}

// The search trusts a figure by how long it has looked, so its choice need not have the highest.
function hintOf(candidates, meaning, figureOf) {
  const [choice, ...others] = candidates.map((each) => `${each.text} (${figureOf(each)})`);
  const rest = others.length ? ` It is less sure of ${others.join(", ")}.` : "";
  return choice ? `Kosumi would play ${choice}.${rest} Each figure is ${meaning}.` : "";
}

function showCount({ count, legend, look }) {
  const row = (name, ...values) => element("tr", "", element("th", name), ...values.map((v) => element("td", v)));
  const total = (column) => count.reduce((sum, part) => sum + part[column], 0);
  const rows = count.length > 1 ? [...count, ["Total", total(1), total(2)]] : count;
  const heads = ["Score", ...look.players].map((name) => element("th", name));
  byId("count").hidden = !count.length;
  byId("count").replaceChildren(
    element("thead", "", element("tr", "", ...heads)),
    element("tbody", "", ...rows.map((part) => row(...part))),
  );
  say("legend", legend);
}

// Buttons that stay the same are kept, and with them the keyboard's focus.
function showMoveButtons(id, moves, onMove, look) {
  const shown = JSON.stringify(moves.map(({ move, text }) => [move, text]));
  if (byId(id).dataset.shown === shown) return;
  byId(id).dataset.shown = shown;
  const buttons = moves.map(({ move, text, piece }) => {
    const glyph = look?.glyphs[Math.abs(piece)];
    const button = element("button", text === "pass" ? "Pass" : text);
    if (glyph) button.prepend(element("span", glyph), " ");
    button.value = move;
    button.onclick = (event) => onMove(move, event);
    return button;
  });
  byId(id).replaceChildren(...buttons);
}

// The form is left alone while the running game's options stay the same, for it may be half filled.
function showOptions(options) {
  const shown = JSON.stringify(options);
  if (byId("options").dataset.shown === shown) return;
  byId("options").dataset.shown = shown;
  const fields = options.map(({ name, label, choices, value }) => {
    const entries = choices.map(([choice, text]) => new Option(text, choice, choice === value, choice === value));
    const select = element("select", "", ...entries);
    select.name = name;
    return element("label", label, select);
  });
  byId("options").replaceChildren(...fields);
}
