// Every robot has a pose for each frame; `seconds` and `episodes` say when that frame is.
for (const figure of document.querySelectorAll(".replay")) {
  const find = (selector) => figure.querySelector(selector);
  const { atlas, seconds, episodes, robots, period } = JSON.parse(find("script").textContent);
  const [slider, button, speed] = [find("input"), find("button"), find("select")];
  const scene = new Scene(find("canvas"), atlas, draw);
  const trailFrames = robots.length > 2 ? 40 : 400;
  let lastTime = null;

  function draw() {
    const frame = Math.round(slider.valueAsNumber);
    const colour = (n) => robots[n].faint ? "#e69f00aa" : Scene.COLOURS[n % Scene.COLOURS.length];
    scene.begin();
    if (robots.length <= 2) scene.trail(robots[0].poses, "#0072b226", 1.5);
    for (let n = robots.length - 1; n >= 0; n--) {
      const { poses } = robots[n];
      const recent = poses.slice(Math.max(0, frame - trailFrames), frame + 1);
      scene.trail(recent.filter((pose) => pose[3] === poses[frame][3]), colour(n), 2);
      scene.robot(poses[frame], colour(n));
    }
    scene.marks(episodes ? episodes[frame] : 0);
    const episode = episodes ? `, episode ${episodes[frame] + 1}` : "";
    find("figcaption").textContent = `Replay at ${seconds[frame].toFixed(1)} s${episode}`;
  }

  function play(time) {
    if (button.textContent !== "Pause") return;
    slider.valueAsNumber += ((time - (lastTime ?? time)) / 1000) * speed.value / period;
    lastTime = time;
    draw();
    if (slider.valueAsNumber >= Number(slider.max)) button.textContent = "Play";
    else requestAnimationFrame(play);
  }

  const fitting = (period * seconds.length) / 120;
  for (const times of [1000, 200, 50, 10, 3, 1]) {
    speed.prepend(new Option(`${times}×`, times));
    if (times >= fitting) speed.value = times;
  }
  slider.max = seconds.length - 1;
  slider.oninput = draw;
  button.onclick = () => {
    button.textContent = button.textContent === "Play" ? "Pause" : "Play";
    if (slider.valueAsNumber >= Number(slider.max)) slider.value = 0;
    lastTime = null;
    requestAnimationFrame(play);
  };
}
