// The Live tab: cameras, the recorder, and the running task.
import { address, ask, byId, make, notify, repeat, row, shape, write } from "./common.js";
import { isStarting, link } from "./link.js";
import { sound } from "./sound.js";

const VIEW_PERIOD_MS = 100;
let recorded; // the recorder's last status, which outlasts a lost link
let run; // and the runner's
let endingsShown = "[]";

export function startLive(about) {
  const views = about.cameras.map((camera) => ({ camera, image: make("img", [], "stale"), caption: make("figcaption", camera, "hint") }));
  byId("views").append(...views.map(({ image, caption }) => make("figure", [image, caption])));
  // In turn, as a browser opens only six connections, and Stop needs one.
  repeat(VIEW_PERIOD_MS, async () => {
    for (const view of views) if (!document.hidden && !byId("live").hidden && !link.state.lost) await showView(view);
  });
}

async function showView({ camera, image, caption }) {
  const blob = await fetch(address("/view", { camera })).then((reply) => reply.status === 200 && reply.blob()).catch(() => false);
  image.classList.toggle("stale", !blob);
  caption.textContent = blob ? camera : `${camera}: no picture`;
  if (!blob) return;
  const previous = image.src;
  image.src = URL.createObjectURL(blob);
  await image.decode().finally(() => URL.revokeObjectURL(previous));
}

export function showLive(state, about) {
  const { recorder, teleop, sequencer, runner, devices } = state;
  // What is no longer known stays in its place, dimmed.
  const parts = { recorder, health: recorder, teleop, run: sequencer ?? runner, views: !state.lost };
  for (const [id, status] of Object.entries(parts)) {
    byId(id).hidden &&= !status;
    byId(id).classList.toggle("stale", !status);
  }
  if (sequencer) document.body.classList.add("executing");
  document.body.classList.toggle("recording", Boolean(recorder?.recording));
  write("advice", teleop?.message ?? "");
  if (teleop && devices) {
    byId("clutch").hidden = !devices.has_clutch;
    byId("calibrate").hidden = !devices.tracks_hand;
    write("clutch-label", `Clutch is ${teleop.engaged ? "in" : "out"}`);
  }
  showRun(state);
  if (state.endings) showEndings(state.endings);
  // Until the robot has started, every stream is silent as a matter of course.
  const problems = recorder && !isStarting(state) ? recorder.problems : [];
  const isFault = recorder?.streams.some((stream) => stream.is_fault);
  byId("problems").replaceChildren(...problems.map((text) => make("li", text, isFault ? "bad" : "warn")));
  if (recorder) showRecorder(recorder, about);
}

function showRun({ runner: fresh, sequencer, steering }) {
  const runner = fresh ?? run;
  if (run && runner.rollout !== run.rollout) notify("");
  run = runner;
  const { subtask = "", paused } = sequencer ?? {};
  if (runner) write("rollout", `Rollout ${runner.rollout} of ${runner.rollouts}:`);
  const phase = paused ? "paused in" : steering?.terminal ? "ending" : "running";
  const idle = runner ? runner.verdict || "getting ready" : "no task is running";
  if (runner || sequencer) write("phase", subtask ? phase : idle);
  if (runner || sequencer) write("running", subtask);
  const { score = null, threshold = null } = subtask ? (steering ?? {}) : {};
  const isScored = score !== null && threshold !== null;
  write("score", isScored ? `Distance from the next sub-task's start states: ${score.toFixed(2)}. The threshold is ${threshold.toFixed(2)}.` : "");
}

function showEndings(endings) {
  if (JSON.stringify(endings) === endingsShown) return;
  endingsShown = JSON.stringify(endings);
  byId("results").hidden = false;
  byId("endings").replaceChildren(
    ...endings.toReversed().map(({ rollout, seed, verdict, message, report }) =>
      make("li", [
        make("p", [make("b", `Rollout ${rollout}, seed ${seed}: `), verdict]),
        make("p", message),
        make("p", report ? ["Report: ", make("code", report)] : "Writing its report…", "hint"),
      ]),
    ),
  );
}

function showRecorder(now, about) {
  const before = recorded;
  recorded = now;
  write("subtask", now.subtask);
  write("count", `${now.count} of ${now.wanted}`);
  write("take-label", now.recording ? "Save" : "Start");
  byId("streams").replaceChildren(
    ...now.streams.map(({ name, rate_hz, longest_gap_s, skew_s, problem, is_fault }) => {
      const figures = [rate_hz, 1000 * longest_gap_s, 1000 * skew_s].map(Math.round);
      return row([name, ...figures.map(String)], is_fault ? "bad" : problem ? "warn" : "");
    }),
  );
  if (before) announce(now, before);
  if (about.workspace && (now.count !== before?.count || now.subtask !== before?.subtask)) {
    showPlacements(now.subtask, about.workspace);
  }
}

function announce(now, before) {
  const hasEnded = now.takes_ended !== before.takes_ended;
  // That a take was lost must not fade before the operator looks up.
  if (now.recording && !before.recording) notify("");
  else if (hasEnded || now.message !== before.message) notify(now.message, { failed: now.failed, lasts: now.failed && hasEnded });
  if (hasEnded || now.recording !== before.recording) sound(now.failed ? "failed" : now.recording ? "started" : "ended");
  else if (now.recording && now.problems.length > before.problems.length) sound("failed");
}

// From above, as one who faces the robot sees it: its x axis points down the page, and y to the right.
async function showPlacements(subtask, { lower: [top, left], upper: [bottom, right] }) {
  const places = await ask(address("/placements", { subtask })).catch(() => []);
  const lines = [];
  for (let at = Math.ceil(10 * Math.min(left, top)) / 10; at < Math.max(right, bottom); at += 0.1) {
    lines.push({ x1: at, x2: at, y1: top, y2: bottom }, { x1: left, x2: right, y1: at, y2: at });
  }
  byId("map").hidden = false;
  byId("placements").setAttribute("viewBox", `${left} ${top} ${right - left} ${bottom - top}`);
  byId("placements").replaceChildren(
    ...lines.map((line) => shape("line", line)),
    ...places.map(([x, y]) => shape("circle", { cx: y, cy: x, r: 0.015 })),
  );
}
