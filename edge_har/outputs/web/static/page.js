// Keeps the page up to date, and asks for the token.

import { Locked, NoAnswer, ask, offerTokens } from "./api.js";
import { followDays } from "./days.js";
import { byId, say } from "./dom.js";
import { showAbsence, showState } from "./now.js";
import { showRemote, showRemoteOffline } from "./remote.js";
import { clearSignal, showSignal } from "./signal.js";

const POLL_MS = 200;
const RETRY_MS = 1500;
const main = document.querySelector("main");

let round = 0; // a newer poll ends the chain of an older one
let run = null;
let signalPlace = 0;

async function poll() {
  const own = ++round;
  // A hidden tab's timers may sleep for minutes, so it claims nothing.
  if (document.hidden) return showAbsence("Connecting", "", "warn", "edge-har");
  const outcome = await ask(`api/state?signal=${signalPlace}`).catch((error) => error);
  if (own !== round) return;
  if (outcome instanceof Locked) return askForToken(outcome.message);
  setTimeout(() => own === round && poll(), outcome instanceof Error ? RETRY_MS : POLL_MS);
  main.hidden = false;
  byId("unlock").hidden = true;
  (outcome instanceof Error ? onFailure : onState)(outcome);
}

function onState(state) {
  const hasRestarted = run !== null && run !== state.run;
  [run, signalPlace] = [state.run, hasRestarted ? 0 : state.signal_place];
  if (hasRestarted) clearSignal();
  else if (state.signal) showSignal(state.signal);
  showState(state);
  showRemote(state);
  followDays(state);
}

function onFailure(error) {
  const advice = "It has stopped, or the network is down. This page keeps trying.";
  showAbsence("No answer", error instanceof NoAnswer ? `${error.message} ${advice}` : error.message, "bad");
  say("badge", "Reconnecting");
  showRemoteOffline();
}

function askForToken(reason) {
  showAbsence("Locked", "", "warn");
  main.hidden = true;
  byId("unlock").hidden = false;
  say("unlock-note", reason);
  byId("token").focus();
}

// A link may carry the token after #, which browsers do not send, and may have escaped.
function start() {
  const linked = location.hash.match(/^#token=(.+)$/)?.[1];
  if (linked) {
    offerTokens(linked, new URLSearchParams(`t=${linked.replace(/[+&]/g, encodeURIComponent)}`).get("t").trim());
    history.replaceState(null, "", location.pathname);
  }
  poll();
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  offerTokens(byId("token").value.trim());
  poll();
});
addEventListener("hashchange", start);
addEventListener("storage", poll); // another tab was unlocked
document.addEventListener("visibilitychange", poll);
start();
