// Gives each sample game of the report its board. A frame lists the points that its move changed.

for (const figure of document.querySelectorAll("figure[data-game]")) {
  const { look, frames, opening } = JSON.parse(figure.dataset.game);
  const board = new Board(figure.querySelector("svg"), look);
  const slider = figure.querySelector("input");
  slider.oninput = () => {
    const move = Number(slider.value);
    const stones = board.points.map(() => 0);
    for (const { changes } of frames.slice(0, move + 1)) {
      for (const [point, piece] of changes) stones[point] = piece;
    }
    board.draw({ stones, last: frames[move].points });
    figure.querySelector("pre").textContent = frames[move].position;
    const chance = move <= opening ? " (random)" : "";
    const played = move ? `, ${frames[move].text}${chance}` : "";
    figure.querySelector("output").textContent = `move ${move} of ${frames.length - 1}${played}`;
  };
  slider.oninput();
}
