// Buttons and keys, on their way to the graph.
import { ask, byId, causeOf, make, notify, repeat, reporting } from "./common.js";
import { link } from "./link.js";
import { sound } from "./sound.js";

// In the order of the Joy message, with what less and more of each does.
const AXES = {
  x: ["towards you", "away from you"],
  y: ["right", "left"],
  z: ["down", "up"],
  roll: ["roll left", "roll right"],
  pitch: ["tip towards you", "tip away"],
  yaw: ["turn right", "turn left"],
  grip: ["open", "close"],
};
const KEY_LABELS = { arrowup: "↑", arrowdown: "↓", arrowleft: "←", arrowright: "→" };
const JOG_PERIOD_MS = 50;
const STOP_PATIENCE_MS = 700;
const held = new Set();
let devices = { keys: { stop: ["escape"] }, jog_keys: {} };
let isJogging = false;
let isInTrials = false;

export function startControls() {
  for (const button of document.querySelectorAll("[data-control]")) {
    button.onclick = () => press(button.dataset.control);
    // The mouse leaves no button focused, or the pedal's space bar would press that one.
    button.onmousedown = (event) => {
      event.preventDefault();
      document.activeElement.blur();
    };
  }
  labelButtons();
  addEventListener("keydown", pressKey);
  addEventListener("keyup", (event) => held.delete(keyName(event)));
  for (const kind of ["blur", "hashchange"]) addEventListener(kind, () => held.clear());
  repeat(JOG_PERIOD_MS, jog);
}

export function followState(state, before, about) {
  // A key must be pressed anew to drive a robot that was stopped, or out of sight, meanwhile.
  if (state.lost || (state.robot && state.robot.state !== before.robot?.state)) held.clear();
  if (state.robot?.state === "stopped") byId("stop-failed").hidden = true;
  if (state.devices && !byId("jog-keys").hasChildNodes()) {
    devices = state.devices;
    labelButtons();
    listJogKeys(about);
  }
  if (state.trial_keys?.stop && !isInTrials) {
    isInTrials = true;
    devices.keys = state.trial_keys;
    labelButtons();
  }
}

const keyName = (event) => (event.key === " " ? "space" : event.key.toLowerCase());
const keyCap = (key) => make("kbd", KEY_LABELS[key] ?? key);

function labelButtons() {
  for (const button of document.querySelectorAll("[data-control]")) {
    button.querySelectorAll("kbd").forEach((cap) => cap.remove());
    button.append(...(devices.keys[button.dataset.control] ?? []).map(keyCap));
  }
}

function listJogKeys(about) {
  const axes = Object.entries(devices.jog_keys).filter(([axis]) => axis !== "grip" || about.has_hand);
  byId("jog-keys").replaceChildren(
    ...axes.flatMap(([axis, keys]) => [1, 0].map((way) => make("span", [keyCap(keys[way]), ` ${AXES[axis][way]}`]))),
  );
}

function press(name) {
  if (name === "stop") return stop();
  reporting(async () => {
    try {
      if (link.state.lost) throw new Error("Not sent: the console is not answering.");
      await ask("/command", { name, seen: link.state.time });
    } catch (error) {
      sound("failed");
      throw error;
    }
  });
}

// Always sent, and never given up on: a console that thaws still passes it on.
async function stop() {
  held.clear();
  const alarm = (cause) => {
    if (link.state.robot?.state === "stopped") return;
    byId("stop-cause").textContent = `(${cause})`;
    byId("stop-failed").hidden = false;
    sound("failed");
  };
  const overdue = setTimeout(alarm, STOP_PATIENCE_MS, "No answer yet.");
  try {
    await ask("/command", { name: "stop" }, { priority: "high" });
    byId("stop-failed").hidden = true;
  } catch (error) {
    alarm(causeOf(error));
  }
  clearTimeout(overdue);
}

function pressKey(event) {
  const key = keyName(event);
  if (["space", "enter"].includes(key) && event.target.closest("button")) {
    if (event.repeat) event.preventDefault(); // or a held key would reset, and then enable
    return; // it presses the focused button, and does nothing else
  }
  if (event.target.id === "note" && key !== "escape") return;
  const name = Object.entries(devices.keys).find(([, own]) => own.includes(key))?.[0];
  const isJog = Object.values(devices.jog_keys).flat().includes(key);
  const isModified = event.ctrlKey || event.altKey || event.metaKey;
  if (isModified) held.clear(); // the system may keep their release to itself
  if (name !== "stop" && (byId("live").hidden || isModified || !(name || isJog))) return;
  event.preventDefault();
  if (event.repeat) return; // a pedal that is held down counts once
  if (name) return press(name);
  const { robot, sequencer } = link.state;
  if (sequencer && !sequencer.paused) notify("Take over first, to move the robot.", { failed: true });
  else if (["enabled", "guided"].includes(robot?.state)) held.add(key);
}

// One request at a time, so that none overtakes the last, which is all zeros.
async function jog() {
  if (link.state.lost || !(held.size || isJogging)) return;
  isJogging = held.size > 0;
  const axes = Object.keys(AXES).map((axis) => {
    const [less, more] = devices.jog_keys[axis] ?? [];
    return held.has(more) - held.has(less);
  });
  await ask("/jog", { axes, seen: link.state.time }).catch(() => {}); // the link tells of trouble
}
