// The page holds no game of its own: each action names the position that it answers, and returns
// the whole state, which is then drawn.

const POLL_MILLISECONDS = 2000;
const DOUBLE_CLICK_MILLISECONDS = 500;
const OVERLAYS = ["candidates", "ownership"];
const NO_ANSWER = "The server does not answer. If it has stopped, this game is lost.";
const RESTARTED = "The server was restarted, so the earlier game is lost. This is a new one.";
const MOVED_ON = "The game had changed in another tab, so nothing was done. This is how it stands now.";

let state; // The server's last answer.
let board;
let selected = null; // The point of a piece that is about to move.
let choices = []; // The moves that fit the same clicks, one of which has to be chosen.
let isBusy = false;
let focusedBefore = null; // What had the keyboard's focus as the controls were switched off.
let movedAt = -Infinity; // The time of the last click that made a move.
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
  if (document.activeElement !== document.body) focusedBefore = document.activeElement;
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
  if (!isBusy) restoreFocus();
}

// A control loses the focus while it is off. If it stays off, the next best thing gets that.
function restoreFocus() {
  const { activeElement, body } = document;
  if (!focusedBefore || (activeElement !== body && !activeElement.disabled)) return;
  const onBoard = byId("board").querySelector("[tabindex='0']");
  const nextBest = state.result ? [byId("start")] : [onBoard, byId("extra-moves").firstChild, byId("start")];
  const canHaveIt = (control) => control?.isConnected && !control.disabled && control.checkVisibility();
  [focusedBefore, ...nextBest].find(canHaveIt)?.focus({ preventScroll: true });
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
  const isTurned = answer.look.turns && answer.human < 0;
  if (answer.server !== state?.server || isTurned !== board.isTurned) {
    board = new Board(byId("board"), answer.look, isTurned);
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

// The engine may answer between the two clicks of a double click, or before a held key repeats.
const isRepeat = (event) =>
  event.repeat || (event.detail > 1 && event.timeStamp - movedAt < DOUBLE_CLICK_MILLISECONDS);

function playOnce(move, event) {
  if (isRepeat(event)) return;
  movedAt = event.timeStamp;
  play(move);
}

function clickPoint(point, event) {
  if (isRepeat(event)) return;
  if (state.result) return say("problem", "The game is over. Start a new one, or undo a move.");
  if (isBusy || !isYourTurn(state)) return;
  const meaning = readClick(state, board, selected, point);
  const moves = meaning.moves ?? [];
  // A finger easily misses its point, so a piece that it places is first shown, and then confirmed.
  const isUnconfirmed = event.pointerType === "touch" && moves[0]?.points?.length === 1 && choices[0] !== moves[0];
  if (moves.length === 1 && !isUnconfirmed) return playOnce(moves[0].move, event);
  choices = moves;
  if (!choices.length) selected = meaning.selected ?? null;
  say("problem", meaning.problem ?? "");
  show();
  if (choices.length > 1) byId("choices").firstChild.focus();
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

function playChoice(move, event) {
  board.focus(choices[0]?.points.at(-1) ?? selected);
  playOnce(move, event);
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
    selected: choices.length > 1 ? choices[0].points.at(-1) : selected,
    preview: choices.length === 1 ? { point: choices[0].points[0], piece: choices[0].piece } : null,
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
  showMoveButtons("choices", choices.length ? choices : movesAtOnePoint(state, selected), playChoice, state.look);
  // Whatever the clicks on the board are taken for, each legal move can be played from this list.
  byId("list").hidden = !state.has_point_moves;
  showMoveButtons("all-moves", byId("list").open ? state.legal_moves : [], playOnce);
  // The buttons stay while the engine thinks, so that the row does not jump.
  const extraMoves = state.legal_moves.filter(({ points }) => !points.length);
  if (!isEnginesTurn(state)) showMoveButtons("extra-moves", extraMoves, playOnce);
  for (const button of byId("extra-moves").children) {
    button.classList.toggle("best", Number(button.value) === candidates[0]?.move);
  }
  byId("candidates").disabled = Boolean(state.result);
  byId("ownership").disabled = isCounted;
  byId("ownership").parentElement.hidden = !state.has_ownership;
  byId("rough").hidden = !state.is_rough;
  byId("resign").hidden = isAlone(state);
  byId("delegate").hidden = !isAlone(state);
  byId("download").download = state.file_name;
  byId("panel").hidden = false;
  showControls();
}

function promptText() {
  if (choices.length === 1) return "To play it, tap there again, or on this button:";
  if (choices.length) return "Choose one of these moves:";
  if (selected === null) return "";
  const orButton = movesAtOnePoint(state, selected).length ? ", or one of these moves:" : ".";
  return `Choose where the piece on ${board.nameOf(selected)} goes${orButton}`;
}

// A control is enabled only while it would do something.
function showControls() {
  const isWaiting = isBusy || isEnginesTurn(state);
  const canMove = !isWaiting && isYourTurn(state);
  const moves = ["extra-moves", "choices", "all-moves"].flatMap((id) => [...byId(id).children]);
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
for (const id of OVERLAYS) {
  byId(id).checked = sessionStorage.getItem(id) === "true";
  byId(id).onchange = () => {
    sessionStorage.setItem(id, byId(id).checked);
    show();
  };
}
byId("list").ontoggle = show;
byId("new").onsubmit = startGame;
byId("keep").onclick = () => byId("question").close();
document.addEventListener("visibilitychange", poll);
setInterval(() => document.hidden || poll(), POLL_MILLISECONDS);
poll();
