export const byId = (id) => document.getElementById(id);

// Text only ever enters the page through textContent.
export function make(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function alertUser(text) {
  Object.assign(byId("alert"), { textContent: text, hidden: !text });
}

export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const reply = await fetch(path, body && { ...post, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

export async function reporting(work) {
  alertUser("");
  try {
    await work();
  } catch (error) {
    alertUser(error.message);
  }
}

// The next round starts only when the last has ended, so a slow server is not flooded.
export async function repeat(milliseconds, work) {
  for (;;) {
    await Promise.allSettled([work(), new Promise((wake) => setTimeout(wake, milliseconds))]);
  }
}
