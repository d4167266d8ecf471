// The cards about the present: the activity, its rivals and the sensor.

import { byId, clock, count, duration, element, fill, inWords, say, sayFitted, setVariables } from "./dom.js";

const STATES = {
  waiting: ["No sensor", "warn"],
  detecting: ["Detecting", "warn"],
  ok: ["Live", "good"],
  no_data: ["No data", "bad"],
  unusable: ["Unusable data", "bad"],
  stuck: ["Sensor stuck", "bad"],
  clipping: ["Clipping", "warn"],
  lagging: ["Lagging", "warn"],
  not_worn: ["Not worn", "warn"],
};
const STALLED = "edge-har has stopped reading the sensor. If this goes on, restart it.";
const percent = (share) => `${Math.round(share * 100)}%`;

export function showState(state) {
  const { prediction, status, stalled } = state;
  const [name, tone] = stalled ? ["Stalled", "bad"] : STATES[status.state];
  say("wearer", state.wearer ? `wearer: ${state.wearer}` : "");
  fill("probabilities", state.labels, (label) =>
    element("li", "", [element("span", "name", [label]), element("span", "share", ["–"]), element("span", "track")]),
  );
  if (prediction && status.state !== "not_worn") {
    say("badge", name, tone);
    showActivity(prediction.label, `${percent(prediction.confidence)} sure · for ${duration(state.bout_seconds)}`, state);
    document.title = `${prediction.label} · edge-har`;
  } else if (tone === "good") {
    showAbsence("Listening", "The first label takes a few seconds.", tone);
  } else {
    showAbsence(name, stalled ? STALLED : status.detail, tone);
  }
  document.querySelector("main").className = stalled ? "stale" : "";
  showSensor(state, name, tone);
}

// Takes away all that could pass for the present.
export function showAbsence(name, reason, tone, title = `${name} · edge-har`) {
  say("badge", name, tone);
  showActivity(name, reason, {});
  document.title = title;
  document.querySelector("main").className = "stale";
}

function showActivity(heading, note, { prediction, labels = [], colours, count: counted, gesture, notes = [] }) {
  setVariables(byId("now"), { colour: prediction && colours[prediction.label] });
  sayFitted("activity", heading, prediction ? "" : "absent");
  sayFitted("activity-note", note);
  sayFitted("posture", prediction?.posture ? inWords(prediction.posture) : "–");
  say("cadence", prediction?.cadence_spm ? `${Math.round(prediction.cadence_spm)} a minute` : "");
  sayFitted("count", counted ? `${counted.count ?? counted.repetitions} × ${counted.label}` : "–");
  say("count-note", { repetition: "counting", set: `set ended${at(counted)}` }[counted?.type] ?? "");
  sayFitted("gesture", gesture?.label ?? "–");
  say("gesture-note", at(gesture));
  fill("notes", notes, (line) => element("li", "", [line]));
  [...byId("probabilities").children].forEach((row, index) => {
    const share = prediction && Object.hasOwn(prediction.probabilities, labels[index]) && percent(prediction.probabilities[labels[index]]);
    setVariables(row, { colour: colours?.[labels[index]], share: share || "0%" });
    row.className = prediction && labels[index] === prediction.label ? "top" : "";
    row.children[1].textContent = share || "–";
  });
}

const at = (event) => (event?.time ? ` ${clock(event.time)}` : "");

function showSensor({ source, status, prediction }, stateName, tone) {
  const signal = source.rate_hz && `${Math.round(source.rate_hz)} Hz, ${source.has_gyro ? "with" : "no"} gyro`;
  const rows = [
    ["Problem", tone !== "good" && (status.state === "ok" ? stateName : status.detail), tone],
    ["Source", source.name],
    ...Object.entries(source.sensors ?? {}).map(([name, line]) => {
      const label = prediction?.sensors?.[name];
      return typeof label === "string" ? [name, label] : [name, `Has no say. ${line}`, "warn"];
    }),
    ["Format", [source.format, source.baud && `${source.baud} baud`].filter(Boolean).join(", ")],
    ["Signal", signal],
    ["Worn on", prediction?.placement && `the ${prediction.placement.replace("_", " ")}`],
    ["Lost", `${count(source.lost_samples)} samples, ${count(source.dropped_bytes)} bytes`],
    ["Reconnects", count(source.reconnects)],
  ];
  fill("sensor", rows.filter(([, value]) => value), ([term, value, className = ""]) => [
    element("dt", "", [term]),
    element("dd", className, [value]),
  ]);
}
