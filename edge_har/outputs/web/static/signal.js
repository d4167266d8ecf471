// Plots the last ten seconds of the signal.

import { byId, element, fill } from "./dom.js";

const SPAN_S = 10;
const GAP_S = 0.5;
const AXIS_PX = 30;
const MARGIN_PX = 8;
const COLOURS = ["#e5484d", "#14a37f", "#2f7fed"];

let points = [];

export function clearSignal() {
  points = [];
}

export function showSignal({ channels, t, values }) {
  points.push(...t.map((timeS, row) => [timeS, values[row]]));
  if (!points.length) return;
  const endS = points.at(-1)[0];
  points = points.filter(([timeS]) => timeS > endS - SPAN_S);
  const unit = channels[0] === "ax" ? ["m/s²"] : [];
  fill("channels", [...channels, ...unit], (name, index) =>
    element("span", index < channels.length ? "key" : "", [name], { colour: COLOURS[index] }),
  );
  draw(byId("signal"), channels.length, endS);
}

// The smallest round number that holds every value, so that the scale seldom jumps.
function reach() {
  const largest = points.reduce((most, [, row]) => Math.max(most, ...row.map(Math.abs)), 1);
  const power = 10 ** Math.floor(Math.log10(largest));
  return power * [2, 4, 6, 10].find((step) => step * power >= largest);
}

function draw(canvas, channelCount, endS) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const limit = reach();
  const x = (timeS) => width - ((endS - timeS) / SPAN_S) * (width - AXIS_PX);
  const y = (value) => height / 2 - (value / limit) * (height / 2 - MARGIN_PX);

  const theme = getComputedStyle(canvas);
  Object.assign(pen, { font: `11px ${theme.fontFamily}`, textAlign: "right", textBaseline: "middle" });
  for (const value of [-1, -0.5, 0, 0.5, 1].map((share) => share * limit)) {
    pen.fillStyle = theme.getPropertyValue("--line");
    pen.fillRect(AXIS_PX, Math.round(y(value)), width, 1);
    pen.fillStyle = theme.getPropertyValue("--quiet");
    pen.fillText(value, AXIS_PX - 6, y(value));
  }

  for (let channel = 0; channel < channelCount; channel++) {
    Object.assign(pen, { strokeStyle: COLOURS[channel], lineWidth: 1.5, lineJoin: "round" });
    pen.beginPath();
    let previousS = -Infinity;
    for (const [timeS, row] of points) {
      if (timeS - previousS > GAP_S) pen.moveTo(x(timeS), y(row[channel]));
      else pen.lineTo(x(timeS), y(row[channel]));
      previousS = timeS;
    }
    pen.stroke();
  }
}
