// Draws a map, what was learned on it, and robots with their trails. Lengths are in metres.
class Scene {
  static COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7c3aed", "#8c6d31"];

  constructor(canvas, atlas, redraw) {
    Object.assign(this, { canvas, atlas, pen: canvas.getContext("2d") });
    if (atlas.image) {
      this.image = new Image();
      this.image.onload = redraw;
      this.image.src = atlas.image;
    }
    new ResizeObserver(redraw).observe(canvas);
  }

  begin() {
    const { canvas, pen, atlas } = this;
    const [[left, bottom], [right, top]] = atlas.bounds;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const scale = Math.min(canvas.width / (right - left), canvas.height / (top - bottom));
    this.pixel = devicePixelRatio / scale;
    // Canvases work in single precision, so coordinates far from zero are shifted by hand.
    this.centre = [(left + right) / 2, (bottom + top) / 2];
    pen.setTransform(scale, 0, 0, -scale, canvas.width / 2, canvas.height / 2);
    pen.lineJoin = pen.lineCap = "round";
    if (this.image?.complete) {
      pen.fillStyle = "#cbd2dc";
      pen.fillRect(-canvas.width / scale, -canvas.height / scale, 2 * canvas.width / scale, 2 * canvas.height / scale);
      this.at(...atlas.origin, atlas.resolution, () => {
        pen.imageSmoothingEnabled = atlas.resolution < this.pixel;
        pen.drawImage(this.image, 0, 0);
      });
    }
  }

  at(x, y, heading, size, draw) {
    this.pen.save();
    this.pen.translate(x - this.centre[0], y - this.centre[1]);
    this.pen.rotate(heading);
    this.pen.scale(size, size);
    this.pen.beginPath();
    draw();
    this.pen.restore();
  }

  // Each stop is [x, y, its share of the range of values, the policy's heading or null].
  plan(stops) {
    const { pen, atlas } = this;
    for (const [x, y, share, heading] of stops) {
      this.at(x, y, atlas.origin[2], atlas.cell, () => {
        pen.fillStyle = `rgba(0, 158, 115, ${0.06 + 0.5 * share})`;
        pen.fillRect(-0.5, -0.5, 1, 1);
      });
      if (heading === null || atlas.cell < 6 * this.pixel) continue;
      this.at(x, y, heading, atlas.cell, () => {
        for (const corner of [[0.28, 0], [-0.18, 0.17], [-0.07, 0], [-0.18, -0.17]]) pen.lineTo(...corner);
        pen.fillStyle = "#1f2937";
        pen.fill();
      });
    }
  }

  marks(episode) {
    for (const [x, y, text, first, last] of this.atlas.marks ?? []) {
      if (first <= episode && episode <= last) this.text(x, y, text, "#9a3412");
    }
  }

  text(x, y, text, colour) {
    const pen = this.pen;
    this.at(x, y, 0, this.pixel, () => {
      pen.scale(1, -1);
      Object.assign(pen, { font: "600 13px system-ui", textAlign: "center", textBaseline: "middle" });
      Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3, fillStyle: colour });
      pen.strokeText(text, 0, 0);
      pen.fillText(text, 0, 0);
    });
  }

  // Poses are [x, y, heading, jumps so far]; the line is broken at each jump.
  trail(poses, colour, width) {
    const pen = this.pen;
    pen.beginPath();
    poses.forEach(([x, y, , jumps], i) => {
      pen[i && jumps === poses[i - 1][3] ? "lineTo" : "moveTo"](x - this.centre[0], y - this.centre[1]);
    });
    Object.assign(pen, { strokeStyle: colour, lineWidth: width * this.pixel });
    pen.stroke();
  }

  robot([x, y, heading], colour) {
    const pen = this.pen;
    this.at(x, y, heading, Math.max(this.atlas.radius ?? 0, 6 * this.pixel), () => {
      pen.arc(0, 0, 1, 0, 2 * Math.PI);
      pen.fillStyle = colour;
      pen.fill();
      pen.beginPath();
      pen.moveTo(0, 0);
      pen.lineTo(0.85, 0);
      Object.assign(pen, { strokeStyle: "#fff", lineWidth: 0.28 });
      pen.stroke();
    });
  }
}
