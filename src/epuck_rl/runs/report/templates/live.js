// The server sends an event with whichever parts of `state` have changed.
const { atlas, optimum } = JSON.parse(document.getElementById("setting").textContent);
const state = { robots: [], plan: [], curve: { episodes: [], returns: [] }, episode: 0, facts: {} };
const scene = new Scene(document.getElementById("map"), atlas, draw);

function draw() {
  if (state.plan.length || state.curve.returns.length) {
    document.getElementById("map-figure").className = "";
    document.getElementById("curve-figure").hidden = false;
    document.getElementById("map-caption").textContent =
      "Where the robot believes it is. Arrows are its policy, and deeper green is a higher value.";
    drawCurve(document.getElementById("curve"));
  }
  scene.begin();
  scene.plan(state.plan);
  state.robots.forEach((poses, n) => {
    const colour = Scene.COLOURS[n % Scene.COLOURS.length];
    scene.trail(poses, colour, 2);
    scene.robot(poses.at(-1), colour);
  });
  scene.marks(state.episode);
  document.querySelector(".facts").replaceChildren(...Object.entries(state.facts).map(card));
}

function card([label, value]) {
  const box = document.createElement("div");
  box.appendChild(document.createElement("dt")).textContent = label;
  box.appendChild(document.createElement("dd")).textContent = value;
  return box;
}

function drawCurve(canvas) {
  const { episodes, returns } = state.curve;
  const pen = canvas.getContext("2d");
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  if (!returns.length) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const shown = [...returns, ...optimum.map(([, best]) => best)];
  const last = Math.max(Math.ceil(episodes.at(-1)), 10);
  const low = Math.min(...shown);
  const high = Math.max(...shown, low + 1e-3);
  const x = (episode) => 60 + ((width - 84) * episode) / last;
  const y = (value) => height - 40 - ((height - 64) * (value - low)) / (high - low);
  const line = (points, colour, lineWidth, dash = []) => {
    pen.beginPath();
    for (const [episode, value] of points) pen.lineTo(x(episode), y(value));
    Object.assign(pen, { strokeStyle: colour, lineWidth }).setLineDash(dash);
    pen.stroke();
  };

  Object.assign(pen, { font: "12px system-ui", fillStyle: "#5b6472", textBaseline: "middle", textAlign: "right" });
  for (let step = 0; step <= 5; step++) {
    const value = low + ((high - low) * step) / 5;
    line([[0, value], [last, value]], "#e2e5ea", 1);
    pen.fillText(Number(value.toPrecision(3)), 52, y(value));
    pen.fillText(Math.round((last * step) / 5), x(Math.round((last * step) / 5)) + 6, height - 20);
  }
  optimum.forEach(([first, best], n) => {
    const end = Math.min(optimum[n + 1]?.[0] ?? last, last);
    if (first < last) line([[first, best], [end, best]], "#1f2937", 1.2, [5, 4]);
  });
  line(episodes.map((episode, n) => [episode, returns[n]]), Scene.COLOURS[0], 2);
}

const events = new EventSource("events");
const say = (text) => (document.getElementById("subtitle").textContent = text);
events.onmessage = (event) => {
  Object.assign(state, JSON.parse(event.data));
  say("Live");
  draw();
};
events.addEventListener("end", () => {
  events.close();
  say("The run has ended. Its folder has the full report.");
});
events.onerror = () => {
  events.close();
  say("The run is no longer there.");
};
