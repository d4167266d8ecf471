// Fills the cards. Labels come from users, so they only ever enter the page as text nodes.

export const byId = (id) => document.getElementById(id);

const STATES = {
  waiting: ["Waiting for the sensor", "warn"],
  detecting: ["Detecting the sensor", "warn"],
  ok: ["Live", "good"],
  no_data: ["No data", "bad"],
  unusable: ["Unusable data", "bad"],
  stuck: ["Sensor stuck", "bad"],
  clipping: ["Clipping", "warn"],
  lagging: ["Lagging", "warn"],
  not_worn: ["Not worn", "warn"],
};
const CLOCK_MARKS = 4;
const percent = (share) => `${Math.round(share * 100)}%`;
const count = (number) => (number ?? 0).toLocaleString("en-GB");

export function element(tag, className, children = [], variables = {}) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  setVariables(node, variables);
  return node;
}

function setVariables(node, variables) {
  for (const [name, value] of Object.entries(variables)) node.style.setProperty(`--${name}`, value ?? "");
}

// Leaves equal text alone, or a screen reader would repeat it every second.
export function say(id, text, className = byId(id).className) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).className = className;
}

// Rebuilds a list only when its facts change, which keeps selections and running transitions.
export function fill(id, facts, build) {
  const key = JSON.stringify(facts);
  if (byId(id).shown !== key) byId(id).replaceChildren(...facts.flatMap(build));
  byId(id).shown = key;
}

function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return `${Math.floor(seconds)} s`;
  if (minutes < 60) return `${(seconds / 60).toFixed(minutes < 10 ? 1 : 0)} min`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function showState(state) {
  const [name, tone] = state.stalled ? ["Stalled", "bad"] : STATES[state.status.state];
  say("badge", name, tone);
  say("wearer", state.wearer ? `wearer: ${state.wearer}` : "");
  showActivity(state, name);
  showProbabilities(state);
  showSensor(state, name, tone);
  fill("notes", state.notes, (line) => element("li", "", [line]));
  fill("learnt", state.learnt.length ? state.learnt : ["Nothing yet."], (line) => element("li", "", [line]));
  fill("labels", state.labels, (label) => new Option(label));
}

function showActivity({ prediction, bout_seconds, status, colours, stalled }, stateName) {
  setVariables(byId("now"), { colour: prediction && colours[prediction.label] });
  if (prediction && status.state !== "not_worn") {
    say("activity", prediction.label, "");
    say("activity-note", `${percent(prediction.confidence)} sure · for ${duration(bout_seconds)}`);
  } else {
    const listening = !stalled && STATES[status.state][1] === "good";
    say("activity", listening ? "Listening" : stateName, "absent");
    say("activity-note", listening ? "The first label takes a few seconds." : stalled ? "" : status.detail);
  }
  document.title = `${prediction?.label ?? stateName} · edge-har`;
}

function showProbabilities({ labels, prediction, colours }) {
  fill("probabilities", labels, (label) => {
    const cells = [element("span", "name", [label]), element("span", "track"), element("span", "share")];
    return Object.assign(element("li", "", cells), { title: label });
  });
  const shares = new Map(Object.entries(prediction?.probabilities ?? {}));
  labels.forEach((label, index) => {
    const row = byId("probabilities").children[index];
    const share = percent(shares.get(label) ?? 0);
    setVariables(row, { colour: colours[label], share });
    row.className = label === prediction?.label ? "top" : "";
    row.lastChild.textContent = shares.has(label) ? share : "–";
  });
}

function showSensor({ source, status }, stateName, tone) {
  const signal = source.rate_hz && `${Math.round(source.rate_hz)} Hz, ${source.has_gyro ? "with" : "no"} gyro`;
  const rows = [
    ["Problem", tone !== "good" && (status.detail || stateName), tone],
    ["Source", source.name],
    ["Format", [source.format, source.baud && `${source.baud} baud`].filter(Boolean).join(", ")],
    ["Signal", signal],
    ["Lost", `${count(source.lost_samples)} samples, ${count(source.dropped_bytes)} bytes`],
    ["Reconnects", count(source.reconnects)],
  ];
  fill("sensor", rows.filter(([, value]) => value), ([term, value, className = ""]) => [
    element("dt", "", [term]),
    element("dd", className, [value]),
  ]);
}

export function showTeaching(teaching) {
  const busy = ["waiting", "countdown", "recording"].includes(teaching?.phase);
  byId("teach").querySelector("button").disabled = busy;
  byId("progress").hidden = !busy;
  if (!teaching) return;
  byId("progress").value = teaching.phase === "recording" ? teaching.progress : 0;
  say("lesson", teaching.detail, { done: "good", failed: "bad" }[teaching.phase] ?? "");
}

// A figure that is null was not measured, and gets no tile.
function showTotals(totals) {
  const length = (minutes) => (minutes === null ? null : duration(minutes * 60));
  const walks = totals.walking_bouts && Object.values(totals.walking_bouts);
  const tiles = [
    ["Steps", totals.steps === null ? null : count(totals.steps), totals.cadence_spm && `${Math.round(totals.cadence_spm)} a minute`],
    ["Walks", walks && count(walks.reduce((a, b) => a + b)), walks?.at(-1) && `${walks.at(-1)} over a minute`],
    ["Rises", totals.rises === null ? null : count(totals.rises), totals.rise_seconds && `${totals.rise_seconds.toFixed(1)} s each`],
    ["Worn", length(totals.wear_minutes), totals.not_worn_minutes && `${length(totals.not_worn_minutes)} not worn`],
    ...Object.entries(totals.posture_minutes).map(([name, minutes]) => [name[0].toUpperCase() + name.slice(1).replaceAll("_", " "), length(minutes)]),
    ["Longest sitting", length(totals.longest_sitting_minutes)],
    ["Intensity", totals.enmo_mg === null ? null : `${Math.round(totals.enmo_mg)} mg`, "mean ENMO"],
  ];
  fill("totals", tiles.filter(([, value]) => value !== null), ([term, value, note]) =>
    element("div", "", [element("dt", "", [term]), element("dd", "", [value, element("small", "", [note || ""])])]),
  );
}

export function showToday({ start, end, timeline, minutes, colours, totals }) {
  showTotals(totals);
  const startMs = Date.parse(start);
  const spanMs = Date.parse(end) - startMs;
  const place = (time) => ((Date.parse(time) - startMs) / spanMs) * 100;
  const style = { hour: "2-digit", minute: "2-digit", second: spanMs < 600_000 ? "2-digit" : undefined };
  const clock = (time) => new Date(time).toLocaleTimeString("en-GB", style);
  fill("timeline", timeline, (run) => {
    const [left, right] = [place(run.start), place(run.end)];
    const node = element("div", "", [], { left: `${left}%`, width: `${right - left}%`, colour: colours[run.label] });
    return Object.assign(node, { title: `${run.label}, ${clock(run.start)} to ${clock(run.end)}` });
  });
  const marks = Array.from({ length: CLOCK_MARKS }, (_, n) => clock(startMs + (spanMs * n) / (CLOCK_MARKS - 1)));
  fill("clock", timeline.length ? marks : ["Nothing yet today."], (mark) => element("span", "", [mark]));
  fill("minutes", Object.entries(minutes), ([label, total]) => {
    const key = element("span", "key", [label], { colour: colours[label] });
    return Object.assign(element("li", "", [key, element("b", "", [duration(total * 60)])]), { title: label });
  });
}
