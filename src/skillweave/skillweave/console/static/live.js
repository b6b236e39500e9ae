import { ask, byId, make, repeat, reporting, shape } from "./common.js";

const AXES = ["x", "y", "z", "roll", "pitch", "yaw", "grip"];
const ENABLE_LABELS = { reset: "Reset", guide: "Guide", enable: "Enable" };
const TONES_HZ = { started: 880, ended: 590, failed: 200 };
const held = new Set();
let state = {};
let audio;

export function startLive(about) {
  for (const button of document.querySelectorAll("[data-command]")) {
    button.onclick = () => {
      button.blur(); // or the pedal's space bar would press it again
      command(button.dataset.command);
    };
  }
  addEventListener("keydown", pressKey);
  addEventListener("keyup", (event) => held.delete(keyName(event)) && jog());
  addEventListener("blur", () => held.size && (held.clear(), jog()));
  repeat(50, async () => held.size && jog());
  repeat(100, () => refresh(about));
  about.cameras.forEach(watchCamera);
}

const keyName = (event) => (event.key === " " ? "space" : event.key.toLowerCase());

function command(name) {
  audio ??= new AudioContext(); // browsers allow it only after a key or a click
  // The recorder's answers come with its status.
  const isRecorders = !state.task && ["take", "discard", "redo", "undo", "next"].includes(name) && state.recorder;
  reporting(() => ask("/command", { name }).catch((error) => {
    sound("failed");
    if (!isRecorders) throw error;
  }));
}

function pressKey(event) {
  const key = keyName(event);
  const keys = Object.entries(state.keys ?? { stop: ["escape"] });
  const name = keys.find(([, own]) => own.includes(key))?.[0];
  const isJog = Object.values(state.jog_keys ?? {}).flat().includes(key);
  const isModified = event.ctrlKey || event.altKey || event.metaKey;
  if (name !== "stop" && (byId("live").hidden || isModified || !(name || isJog))) return;
  event.preventDefault();
  if (event.repeat) return; // a pedal that is held down counts once
  if (name) command(name);
  else held.add(key) && jog();
}

function jog() {
  const axes = AXES.map((axis) => {
    const [less, more] = state.jog_keys?.[axis] ?? [];
    return held.has(more) - held.has(less);
  });
  return ask("/jog", { axes }).catch(() => held.clear());
}

function sound(event) {
  if (!audio) return;
  const tone = new OscillatorNode(audio, { frequency: TONES_HZ[event] });
  tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + (event === "failed" ? 0.5 : 0.12));
}

function watchCamera(camera) {
  const [figure, image] = [make("figure"), make("img", "", "stale")];
  figure.append(image, make("figcaption", camera, "hint"));
  byId("views").append(figure);
  repeat(100, async () => {
    if (document.hidden || byId("live").hidden) return;
    const reply = await fetch(`/view?${new URLSearchParams({ camera })}`).catch(() => null);
    image.classList.toggle("stale", reply?.status !== 200);
    if (reply?.status !== 200) return;
    const [previous, next] = [image.src, URL.createObjectURL(await reply.blob())];
    image.src = next;
    await image.decode().finally(() => URL.revokeObjectURL(previous));
  });
}

async function refresh(about) {
  const before = state;
  state = await ask("/state").catch(() => ({ isLost: true }));
  const { robot, recorder, teleop, steering, task } = state;
  const absent = state.isLost ? "The graph is not running." : "No robot.";
  byId("robot").textContent = robot ? `The robot is ${robot.state}. ${robot.cause}` : absent;
  byId("robot").className = robot?.cause || state.isLost ? "bad" : "";
  byId("robot-buttons").hidden = state.isLost;
  byId("enable-label").textContent = robot?.state === "guided" ? "Hold" : ENABLE_LABELS[state.enable];
  byId("recorder").hidden = byId("details").hidden = !recorder;
  byId("teleop").hidden = !teleop;
  byId("steering").hidden = !task?.subtask;
  byId("takeover").hidden = !task?.subtask;
  byId("takeover-label").textContent = task?.paused ? "Resume" : teleop ? "Take over" : "Pause";
  document.body.classList.toggle("executing", Boolean(task));
  document.body.classList.toggle("recording", Boolean(recorder?.recording));
  if (state.keys && !before.keys) showKeys();
  if (teleop) {
    byId("clutch-label").textContent = `Clutch is ${teleop.engaged ? "in" : "out"}`;
    byId("advice").textContent = teleop.message;
  }
  if (task) showTask(task, steering);
  if (recorder) showRecorder(recorder, before.recorder, about);
}

function showKeys() {
  for (const button of document.querySelectorAll("[data-command]")) {
    button.querySelector("kbd")?.remove();
    const keys = state.keys[button.dataset.command];
    if (keys?.length) button.append(make("kbd", keys.join(" ")));
  }
  byId("jog-keys").replaceChildren(
    ...Object.entries(state.jog_keys).map(([axis, [less, more]]) => row([axis, `− ${less}`, `+ ${more}`])),
  );
}

function row(cells, className) {
  const line = make("tr", "", className);
  line.append(...cells.map((text) => make("td", text)));
  return line;
}

function showTask({ subtask, paused }, steering) {
  byId("phase").textContent = paused ? "Paused in" : steering?.terminal ? "Ending" : "Running";
  byId("running").textContent = subtask;
  const { score = null, threshold } = steering ?? {};
  byId("score").textContent =
    score === null
      ? "No steering score."
      : `Steering score ${score.toFixed(2)}; the threshold is ${threshold.toFixed(2)}.`;
}

function showRecorder(now, before, about) {
  byId("subtask").textContent = now.subtask;
  byId("count").textContent = `${now.count} of ${now.wanted}`;
  byId("take").textContent = now.recording ? `● ${now.seconds.toFixed(1)} s` : "";
  byId("take-label").textContent = now.recording ? "Save" : "Start";
  Object.assign(byId("message"), { textContent: now.message, className: now.failed ? "bad" : "" });
  const problems = (status) => status.streams.map((stream) => stream.problem).filter(Boolean);
  byId("problems").textContent = problems(now).join(" ");
  byId("streams").replaceChildren(
    ...now.streams.map(({ name, rate_hz, longest_gap_s, skew_s, problem, is_fault }) => {
      const figures = [rate_hz, 1000 * longest_gap_s, 1000 * skew_s].map(Math.round);
      return row([name, ...figures.map(String)], is_fault ? "bad" : problem ? "warn" : "");
    }),
  );
  if (before && (now.takes_ended !== before.takes_ended || now.recording !== before.recording)) {
    sound(now.failed ? "failed" : now.recording ? "started" : "ended");
  } else if (before && now.recording && problems(now).length > problems(before).length) {
    sound("failed");
  }
  if (about.workspace && (now.count !== before?.count || now.subtask !== before?.subtask)) {
    showPlacements(now.subtask, about.workspace);
  }
}

// From above, with the robot's x axis pointing up the page and its y axis to the left.
async function showPlacements(subtask, { lower, upper }) {
  const places = await ask(`/placements?${new URLSearchParams({ subtask })}`);
  const [left, top, right, bottom] = [-upper[1], -upper[0], -lower[1], -lower[0]];
  const lines = [];
  for (let at = Math.ceil(10 * Math.min(left, top)) / 10; at < Math.max(right, bottom); at += 0.1) {
    lines.push({ x1: at, x2: at, y1: top, y2: bottom }, { x1: left, x2: right, y1: at, y2: at });
  }
  byId("placements").setAttribute("viewBox", `${left} ${top} ${right - left} ${bottom - top}`);
  byId("placements").replaceChildren(
    ...lines.map((line) => shape("line", line)),
    ...places.map(([x, y]) => shape("circle", { cx: -y, cy: -x, r: 0.01 })),
  );
}
