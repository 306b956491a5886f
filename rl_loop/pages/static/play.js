// The page holds no game of its own: each action names the position that it answers, and returns
// the whole state, which is then drawn.

const POLL_MILLISECONDS = 2000;
const NO_ANSWER = "The server does not answer. If it has stopped, this game is lost.";
const RESTARTED = "The server was restarted, so the earlier game is lost. This is a new one.";
const MOVED_ON = "The game had changed in another tab, so nothing was done. This is how it stands now.";

let state; // The server's last answer.
let board;
let selected = null; // The point of a piece that is about to move.
let choices = []; // The moves that fit the same clicks, one of which has to be chosen.
let isBusy = false;
let actions = 0;

// The server.

async function post(action, body) {
  const headers = { "Content-Type": "application/json" };
  try {
    const response = await fetch(action, { method: "POST", headers, body: JSON.stringify(body) });
    return { status: response.status, answer: await response.json() };
  } catch {
    return { status: 0, answer: { error: NO_ANSWER } };
  }
}

async function act(action, details = {}) {
  const focused = document.activeElement;
  actions += 1;
  isBusy = true;
  showControls();
  const { status, answer } = await post(action, { position: state.position, ...details });
  isBusy = false;
  const isStale = status === 409;
  // Another tab that asked for the engine's move first is no news, nor does a reply clear any.
  if (action !== "reply") say("problem", isStale ? MOVED_ON : (answer.error ?? ""));
  else if (answer.error && !isStale) say("problem", answer.error);

  if (isStale) adopt(answer.state);
  else if (status === 200) adopt(answer);
  else show();
  if (document.activeElement === document.body) focused.focus({ preventScroll: true });
}

// Follows what other tabs do, and notices a restart.
async function poll() {
  if (isBusy) return;
  const actionsBefore = actions;
  const { status, answer } = await post("state", {});
  const isOvertaken = actions !== actionsBefore;
  if (isOvertaken) return;
  if (status !== 200) return say("problem", answer.error);
  if (byId("problem").textContent === NO_ANSWER) say("problem", "");
  if (answer.position !== state?.position || isEnginesTurn(answer)) adopt(answer);
}

function adopt(answer) {
  const knownServer = sessionStorage.getItem("server"); // It outlasts a reload.
  if (knownServer && knownServer !== answer.server) say("problem", RESTARTED);
  sessionStorage.setItem("server", answer.server);
  if (answer.server !== state?.server) {
    board = new Board(byId("board"), answer.look);
    if (answer.has_point_moves) board.listen(clickPoint);
    byId("board").setAttribute("role", answer.has_point_moves ? "grid" : "img");
    byId("keys").hidden = !answer.has_point_moves;
  }
  [state, selected, choices] = [answer, null, []];
  show();
  if (isEnginesTurn(state)) act("reply");
}

// The person's moves.

const play = (move) => act("play", { point: move });

function clickPoint(point) {
  if (state.result) return say("problem", "The game is over. Start a new one, or undo a move.");
  if (isBusy || !isYourTurn(state)) return;
  const meaning = readClick(state, board, selected, point);
  const moves = meaning.moves ?? [];
  if (moves.length === 1) return play(moves[0].move);
  choices = moves;
  if (!choices.length) selected = meaning.selected ?? null;
  say("problem", meaning.problem ?? "");
  show();
  byId("choices").firstChild?.focus();
}

// A move that is called up, down, left or right has that arrow key, unless the board needs it.
function playByArrow(event) {
  const isTaken = event.altKey || event.ctrlKey || event.metaKey || event.target.closest("select, dialog");
  if (!state || state.has_point_moves || isTaken || !(event.key in ARROW_KEYS)) return;
  const name = event.key.replace("Arrow", "").toLowerCase();
  const button = [...byId("extra-moves").children].find((each) => each.textContent.toLowerCase() === name);
  if (button) event.preventDefault();
  button?.click();
}

async function playChoice(move) {
  board.focus(choices[0].points.at(-1));
  await play(move);
}

function startGame(event) {
  event.preventDefault();
  const fields = [...new FormData(event.target)].map(([name, value]) => [name, Number(value)]);
  // The question is about this position, even if another tab plays on while it is open.
  const details = { ...Object.fromEntries(fields), position: state.position };
  const wouldLoseMoves = state.can_undo && !state.result;
  if (!wouldLoseMoves) return act("new", details);
  byId("abandon").onclick = () => {
    byId("question").close();
    act("new", details);
  };
  byId("question").showModal();
}

// Drawing.

function show() {
  if (!state) return;
  const candidates = byId("candidates").checked ? candidatesOf(state) : [];
  const isCounted = Boolean(state.legend);
  const showsOwnership = isCounted || byId("ownership").checked;
  board.draw({
    stones: state.stones,
    last: state.last_points,
    dead: state.dead,
    ownership: showsOwnership ? state.ownership : [],
    offers: choices.length ? [] : offeredPoints(state, selected),
    selected: choices.length ? choices[0].points.at(-1) : selected,
    candidates: candidates.map(({ points, wins, earns }) => ({ points, text: earns ?? wins })),
  });
  say("model", [state.game, state.model, ...state.terms].join(" · "));
  say("status", statusOf(state));
  say("recent", state.recent);
  say("position", state.text);
  say("prompt", promptText());
  showChances(state, candidates);
  showCount(state);
  showOptions(state.options);
  showMoveButtons("choices", choices, playChoice);
  // The buttons stay while the engine thinks, so that the row does not jump.
  const extraMoves = state.legal_moves.filter(({ points }) => !points.length);
  if (!isEnginesTurn(state)) showMoveButtons("extra-moves", extraMoves, play);
  for (const button of byId("extra-moves").children) {
    button.classList.toggle("best", Number(button.value) === candidates[0]?.move);
  }
  byId("candidates").disabled = Boolean(state.result);
  byId("ownership").disabled = isCounted;
  byId("ownership").parentElement.hidden = !state.has_ownership;
  byId("resign").hidden = isAlone(state);
  byId("delegate").hidden = !isAlone(state);
  byId("download").download = state.file_name;
  byId("panel").hidden = false;
  showControls();
}

function promptText() {
  if (choices.length) return "Choose one of these moves:";
  return selected === null ? "" : `Choose where the piece on ${board.nameOf(selected)} goes.`;
}

// A control is enabled only while it would do something.
function showControls() {
  const isWaiting = isBusy || isEnginesTurn(state);
  const canMove = !isWaiting && isYourTurn(state);
  const moves = [...byId("extra-moves").children, ...byId("choices").children];
  for (const button of [...moves, byId("resign"), byId("delegate")]) {
    button.disabled = !canMove;
  }
  byId("undo").disabled = isWaiting || !state.can_undo;
  byId("start").disabled = isWaiting;
  byId("board").classList.toggle("playable", canMove);
}

byId("undo").onclick = () => act("undo");
byId("resign").onclick = () => act("resign");
byId("delegate").onclick = () => act("delegate");
document.addEventListener("keydown", playByArrow);
byId("candidates").onchange = byId("ownership").onchange = show;
byId("new").onsubmit = startGame;
byId("keep").onclick = () => byId("question").close();
document.addEventListener("visibilitychange", poll);
setInterval(() => document.hidden || poll(), POLL_MILLISECONDS);
poll();
