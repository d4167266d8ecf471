// Puts things on the page. Labels come from users, so they only ever enter it as text nodes.

export const byId = (id) => document.getElementById(id);
export const count = (number) => (number ?? 0).toLocaleString("en-GB");
export const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return `${Math.floor(seconds)} s`;
  if (minutes < 60) return `${(seconds / 60).toFixed(minutes < 10 ? 1 : 0)} min`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function clock(time, withSeconds = true) {
  return new Date(time).toLocaleTimeString("en-GB", { timeStyle: withSeconds ? "medium" : "short" });
}

export function element(tag, className, children = [], variables = {}) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  setVariables(node, variables);
  return node;
}

export function button(className, children, onclick) {
  return Object.assign(element("button", className, children), { type: "button", onclick });
}

export function setVariables(node, variables) {
  for (const [name, value] of Object.entries(variables)) node.style.setProperty(`--${name}`, value ?? "");
}

// Leaves equal text alone, or a screen reader would repeat it.
export function say(id, text, className = byId(id).className) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).className = className;
}

// For a box of fixed height: long text gets smaller, so that it is all there and nothing below it moves.
export function sayFitted(id, text, className) {
  const node = byId(id);
  say(id, text, className);
  if (node.fitted === `${innerWidth} ${text}`) return;
  node.fitted = `${innerWidth} ${text}`;
  node.style.fontSize = "";
  let px = parseFloat(getComputedStyle(node).fontSize);
  while (node.scrollHeight > node.clientHeight && px > 11) node.style.fontSize = `${--px}px`;
}

// Rebuilds a list only when its facts change, which keeps focus, selections and running transitions.
export function fill(id, facts, build) {
  const key = JSON.stringify(facts);
  if (byId(id).shown !== key) byId(id).replaceChildren(...facts.flatMap(build));
  byId(id).shown = key;
}

// `disabled` would throw the keyboard's focus away.
export function enable(id, isEnabled) {
  byId(id).setAttribute("aria-disabled", !isEnabled);
}

export const isEnabled = (id) => byId(id).getAttribute("aria-disabled") !== "true";
