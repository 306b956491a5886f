// Gives each sample game of the report its board. A frame has a character for each point.

for (const figure of document.querySelectorAll("figure[data-game]")) {
  const { size, height, frames, moves } = JSON.parse(figure.dataset.game);
  const slider = figure.querySelector("input");
  slider.oninput = () => {
    const move = Number(slider.value);
    const stones = [...frames[move]].map((symbol) => "O.X".indexOf(symbol) - 1);
    drawBoard(figure.querySelector("svg"), { size, height, stones, last: moves[move - 1] });
    figure.querySelector("output").textContent = `move ${move} of ${moves.length}`;
  };
  slider.oninput();
}
