// Talks to the board. The token goes in a header, never a cookie, so no other site can ride on it.
// The page polls, since a browser allows all its tabs only six open streams to one host.

const KEY = "edge-har-token";
const PATIENCE_MS = 3000;
export const LONG_MS = 30_000;

export class Locked extends Error {}
export class NoAnswer extends Error {}

let offered = []; // tokens to try; only one that works replaces the one that is kept

export function offerTokens(...tokens) {
  offered = tokens;
}

export async function ask(path, patienceMs = PATIENCE_MS, options = {}) {
  const tried = [...new Set([...offered, localStorage.getItem(KEY)])];
  for (const token of tried) {
    if (token !== null && !/^[!-~]+$/.test(token)) continue; // no header can carry it
    const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const [response, answer] = await exchange(path, { ...options, headers }, patienceMs);
    if (response.status === 401) continue;
    if (!response.ok) throw new Error(answer.error);
    if (offered.includes(token)) localStorage.setItem(KEY, token);
    offered = [];
    return answer;
  }
  throw new Locked(tried.some(Boolean) ? "That token is wrong." : "It is in the file given to --http-token-file.");
}

export function tell(command, fields) {
  const headers = { "Content-Type": "application/json" };
  return ask(`api/${command}`, LONG_MS, { method: "POST", headers, body: JSON.stringify(fields) });
}

async function exchange(path, options, patienceMs) {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), patienceMs);
  try {
    const response = await fetch(path, { ...options, signal: stop.signal });
    return [response, await response.json()];
  } catch {
    throw new NoAnswer("edge-har does not answer.");
  } finally {
    clearTimeout(timer);
  }
}
