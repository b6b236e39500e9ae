const NOTICE_MS = 10_000;
let notice = {};

export const byId = (id) => document.getElementById(id);

// Text only ever enters the page through textContent and text nodes.
export function make(tag, content = "", className = "") {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...[content].flat());
  return element;
}

export const row = (cells, className) => make("tr", cells.map((cell) => make("td", cell)), className);
export const button = (content, onclick) => Object.assign(make("button", content), { onclick });

export function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Leaves the same text alone, so that it stays selected and is not read out again.
export function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function showBar(id, text, className = "") {
  write(id, text);
  Object.assign(byId(id), { className, hidden: !text });
}

// What just happened. It goes by itself, but what became of a lost take `lasts` until the next.
export function notify(text, { failed = false, lasts = false } = {}) {
  if (notice.lasts && text === notice.text) return; // both a reply and a status may bring it
  clearTimeout(notice.timer);
  notice = { text, failed, lasts, timer: text && !lasts && setTimeout(notify, NOTICE_MS, "") };
  showBar("notice", lasts ? `Last take: ${text}` : text, failed ? "bad" : "");
}

// For when what was refused may since have become possible.
export function forgetRefusal() {
  if (notice.failed && !notice.lasts) notify("");
}

export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;

export async function ask(path, body, options = {}) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(path, { ...(body && post), ...options });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

export const causeOf = (error) => (error instanceof TypeError ? "The console cannot be reached." : error.message);

export async function reporting(work) {
  forgetRefusal();
  try {
    await work();
  } catch (error) {
    notify(causeOf(error), { failed: true });
  }
}

// The next round starts only when the last has ended, so a slow server is not flooded.
export async function repeat(milliseconds, work) {
  for (;;) {
    await Promise.all([work().catch(reportError), new Promise((wake) => setTimeout(wake, milliseconds))]);
  }
}
