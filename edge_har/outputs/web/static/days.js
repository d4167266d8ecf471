// The cards about the wearer's days: one in full, and a list to choose it from.

import { LONG_MS, ask } from "./api.js";
import { button, byId, clock, count, duration, element, fill, inWords, say, sayFitted } from "./dom.js";

const TODAY_EVERY_MS = 3000;
const DAYS_EVERY_MS = 60_000;
const CLOCK_MARKS = 3;

let whose, wearer, today, earlier, chosen; // `chosen` is a date, or null for today
let todayDueMs, daysDueMs;

export function followDays(state) {
  if (whose !== `${state.run} ${state.wearer}`) {
    [whose, wearer] = [`${state.run} ${state.wearer}`, state.wearer];
    [today, earlier, chosen, todayDueMs, daysDueMs] = [null, [], null, 0, 0];
    show();
  }
  const nowMs = performance.now();
  if (nowMs >= todayDueMs) {
    todayDueMs = nowMs + TODAY_EVERY_MS;
    load("api/today", (answer) => (today = answer)).catch(() => {}); // the poll reports a lost connection
  }
  if (nowMs >= daysDueMs) {
    daysDueMs = nowMs + DAYS_EVERY_MS;
    load("api/days", keepDays).catch((error) => say("days-note", error.message));
  }
}

async function load(path, keep) {
  const answer = await ask(path, LONG_MS);
  if (answer.wearer !== wearer) return;
  keep(answer);
  show();
}

function keepDays({ days }) {
  earlier = days ?? [];
  say("days-note", !days ? "To keep earlier days, run edge-har with --log FILE." : days.length ? "" : "No earlier days yet.");
}

const nameOf = (date) => new Date(`${date}T12:00`).toLocaleDateString("en-GB", { weekday: "short", day: "numeric", month: "short" });

function show() {
  const day = earlier.find((one) => one.day === chosen) ?? today;
  const days = [today, ...earlier];
  sayFitted("steps", today?.totals.steps == null ? "–" : count(today.totals.steps));
  say("day-name", day === today ? "Today" : nameOf(day.day));
  showTimeline(day ?? { timeline: [], minutes: {} });
  fill("totals", day ? tilesOf(day.totals) : [], ([term, value, note]) =>
    element("div", "", [element("dt", "", [term]), element("dd", "", [value, element("small", "", [note || ""])])]),
  );
  fill("days", [null, ...earlier.map((one) => one.day)], (date) => button("day", [], () => choose(date)));
  const longest = Math.max(...days.map((one) => one?.totals.wear_minutes ?? 0));
  days.forEach((one, index) => showDayRow(byId("days").children[index], one, longest, one === day));
}

function choose(date) {
  chosen = date;
  say("bout", "");
  show();
  byId("day").scrollIntoView({ block: "nearest" });
}

function showDayRow(row, day, longest, isChosen) {
  const { steps = null, wear_minutes = 0 } = day?.totals ?? {};
  const figures = [steps !== null && `${count(steps)} steps`, `${duration(wear_minutes * 60)} worn`].filter(Boolean);
  const parts = Object.entries(day?.minutes ?? {}).map(([label, minutes]) =>
    element("i", "", [], { width: `${(100 * minutes) / longest}%`, colour: day.colours[label] }),
  );
  row.setAttribute("aria-pressed", isChosen);
  const name = day === today ? "Today" : nameOf(day.day);
  row.replaceChildren(element("b", "", [name]), element("small", "quiet", [figures.join(" · ")]), element("span", "stack", parts));
}

// A figure that is null was not measured, and gets no tile.
function tilesOf(totals) {
  const length = (minutes) => (minutes === null ? null : duration(minutes * 60));
  const walks = totals.walking_bouts && Object.values(totals.walking_bouts);
  return [
    ["Steps", totals.steps === null ? null : count(totals.steps), totals.cadence_spm && `${Math.round(totals.cadence_spm)} a minute`],
    ["Walks", walks && count(walks.reduce((a, b) => a + b)), walks?.at(-1) && `${walks.at(-1)} over a minute`],
    ["Rises", totals.rises === null ? null : count(totals.rises), totals.rise_seconds && `${totals.rise_seconds.toFixed(1)} s each`],
    ["Worn", length(totals.wear_minutes), totals.not_worn_minutes && `${length(totals.not_worn_minutes)} not worn`],
    ...Object.entries(totals.posture_minutes).map(([name, minutes]) => [inWords(name), length(minutes)]),
    ["Longest sitting", length(totals.longest_sitting_minutes)],
    ["Intensity", totals.enmo_mg === null ? null : `${Math.round(totals.enmo_mg)} mg`, "mean ENMO"],
  ].filter(([, value]) => value !== null);
}

function showTimeline({ start, end, timeline, minutes, colours }) {
  const startMs = Date.parse(start);
  const spanMs = Date.parse(end) - startMs;
  const place = (time) => ((Date.parse(time) - startMs) / spanMs) * 100;
  const at = (time) => clock(time, spanMs < 3 * 3600_000);
  const inFull = (run) => `${run.label}, ${at(run.start)} to ${at(run.end)}`;
  const runs = timeline.map((run) => ({ ...run, colour: colours[run.label], left: place(run.start), right: place(run.end) }));
  fill("timeline", runs, (run) => {
    const node = element("div", "", [], { left: `${run.left}%`, width: `${run.right - run.left}%`, colour: run.colour });
    return Object.assign(node, { title: inFull(run), onclick: () => say("bout", inFull(run)) });
  });
  fill("bouts", byId("times").open ? runs : [], (run) => element("li", "key", [inFull(run)], { colour: run.colour }));
  const marks = () => Array.from({ length: CLOCK_MARKS }, (_, n) => at(startMs + (spanMs * n) / (CLOCK_MARKS - 1)));
  fill("clock", runs.length ? marks() : ["Nothing yet today."], (mark) => element("span", "", [mark]));
  fill("minutes", Object.entries(minutes).map(([label, total]) => [label, total, colours[label]]), ([label, total, colour]) =>
    element("li", "", [element("span", "key", [label], { colour }), element("b", "", [duration(total * 60)])]),
  );
}

byId("times").addEventListener("toggle", show);
