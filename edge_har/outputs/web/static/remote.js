// The cards that change things: lessons, taught labels and wearers.

import { NoAnswer, tell } from "./api.js";
import { button, byId, element, enable, fill, isEnabled, say } from "./dom.js";

const NO_SENSOR = ["waiting", "no_data", "unusable", "stuck"];
const HINTS = {
  activity: "Name an activity, new or known. After the countdown, do it for ten seconds.",
  gesture: "Name a gesture. After the countdown, do it five times, and hold still between.",
};

let state = null; // the latest
let isOnline = false;
let isAsking = false;
let lessonShown; // only news of a lesson may replace another message
let begun = null; // the state when the lesson under way was first seen

const kind = () => byId("teach").elements.kind.value;
const isUnderWay = (teaching) => ["waiting", "countdown", "recording"].includes(teaching?.phase);
const lessonsIn = ({ taught }) => taught.reduce((sum, one) => sum + one.lessons, 0);

export function showRemote(latest) {
  if (state?.wearer !== latest.wearer) for (const id of ["lesson", "taught-note", "wearer-note"]) say(id, "", "");
  [state, isOnline] = [latest, true];
  showLesson();
  fill("labels", [...new Set([...state.labels, ...state.taught.map((one) => one.label)])], (label) => new Option(label));
  fill("taught", state.taught, taughtRow);
  fill("learnt", state.learnt, (line) => element("li", "", [line]));
  enable("undo", state.undoable !== null);
  byId("people").hidden = !state.wearer;
  fill("wearers", state.wearers, (name) => button("plain", [name], () => command("wearer-note", "wearer", { name })));
  [...byId("wearers").children].forEach((node, n) => node.setAttribute("aria-pressed", state.wearers[n] === state.wearer));
}

export function showRemoteOffline() {
  if (begun) say("lesson", "edge-har went silent during the lesson. If it has stopped, nothing was learnt.", "bad");
  [isOnline, lessonShown] = [false, begun ? undefined : lessonShown];
  showBusy(false);
}

function showLesson() {
  const { teaching, stalled } = state;
  const isBusy = isUnderWay(teaching);
  const news = JSON.stringify([teaching, isBusy && stalled]);
  showBusy(isBusy, teaching?.phase === "recording" ? teaching.progress : 0);
  if (begun && begun.run !== state.run && !teaching && lessonsIn(state) <= lessonsIn(begun)) {
    say("lesson", "edge-har restarted during the lesson, so nothing was learnt. Teach again.", "bad");
  } else if (news !== lessonShown) {
    say("lesson", ...lessonInWords(teaching, isBusy && stalled));
  }
  if (!byId("lesson").textContent) say("lesson", HINTS[kind()], "quiet");
  lessonShown = news;
  begun = isBusy ? (begun ?? state) : null;
}

function lessonInWords(teaching, isStalled) {
  if (!teaching) return [""];
  if (isStalled) return ["edge-har has stalled, so nothing has been learnt yet.", "bad"];
  if (teaching.phase === "waiting") return [`Nothing has been learnt yet. ${teaching.detail}`, "warn"];
  return [teaching.detail, { done: "good", failed: "bad" }[teaching.phase] ?? "cue"];
}

function showBusy(isBusy, progress = 0) {
  enable("start", !isBusy);
  enable("cancel", isBusy);
  byId("progress").value = progress;
}

function taughtRow({ label, kind, lessons }) {
  const forget = button("plain", ["Forget"], async () => {
    if (!confirm(`Forget every lesson in ${label}?`)) return;
    if (await command("taught-note", "forget", { label, wearer: state.wearer })) byId("undo").focus();
  });
  forget.setAttribute("aria-label", `Forget ${label}`);
  const about = element("small", "quiet", [`${kind}, ${lessons} lesson${lessons > 1 ? "s" : ""}`]);
  return element("li", "", [element("span", "", [label, about]), forget]);
}

// One at a time, so that a double click asks once. The outcome goes in the note with this id.
async function command(note, name, fields, inVain = "nothing was changed") {
  if (isAsking) return false;
  isAsking = true;
  try {
    if (!isOnline) throw new Error(`edge-har does not answer, so ${inVain}.`);
    if (state.stalled) throw new Error(`edge-har has stalled, so ${inVain}.`);
    const answer = await tell(name, fields);
    showRemote(answer);
    if (answer.said) say(note, answer.said, "good");
    return true;
  } catch (error) {
    say(note, error instanceof NoAnswer ? `${error.message} If it has stopped, ${inVain}.` : error.message, "bad");
    return false;
  } finally {
    isAsking = false;
  }
}

byId("teach").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!isEnabled("start")) return;
  if (isOnline && NO_SENSOR.includes(state.status.state)) {
    return say("lesson", `The sensor is not working, so nothing was learnt. ${state.status.detail}`, "bad");
  }
  const fields = { label: byId("label").value, gesture: kind() === "gesture", wearer: state?.wearer };
  command("lesson", "teach", fields, "nothing was learnt");
});

byId("kinds").addEventListener("change", () => isEnabled("start") && say("lesson", HINTS[kind()], "quiet"));

byId("cancel").addEventListener("click", () => isEnabled("cancel") && command("lesson", "cancel", {}));

byId("undo").addEventListener("click", () => {
  if (!isEnabled("undo") || !confirm(`Undo the last lesson, which taught ${state.undoable}?`)) return;
  command("taught-note", "undo", { wearer: state.wearer });
});

byId("people").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await command("wearer-note", "wearer", { name: byId("name").value })) byId("name").value = "";
});
