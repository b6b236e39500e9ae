// Prompts for SAM 2.1: which there are, which are missing, and marking a new one on the video.
import { address, ask, button, byId, make, row, shape, write } from "./common.js";

const CLICK_SHARE = 0.015; // of a view; a shorter drag is a click
const SAME_FRAME_S = 0.1;
const video = byId("video");
const marks = byId("marks");
let about, change, episode;
let episodeNames = [];
let prompts = [];
let views = [];
let marking; // the object and camera, from a press of Mark until the click
let drag;

export function startPrompts(given, player) {
  [about, change] = [given, player.change];
  byId("prompting").hidden = !Object.keys(about.objects).length;
  video.addEventListener("timeupdate", showMarks);
  marks.onpointerdown = (event) => {
    if (event.button !== 0) return;
    if (!marking) return player.togglePlaying();
    const start = place(event);
    if (start[0] < 0 || start[0] > 1 || video.readyState < video.HAVE_CURRENT_DATA) return;
    video.pause();
    marks.setPointerCapture(event.pointerId);
    drag = { start, end: start };
  };
  marks.onpointermove = (event) => {
    if (!drag) return;
    drag.end = place(event);
    showMarks();
  };
  marks.onpointerup = () => {
    if (!drag) return;
    change("/prompts/add", draft());
    cancelMarking();
  };
  marks.onpointercancel = cancelMarking;
}

export const promptCount = (name) => prompts.filter((prompt) => prompt.episode === name).length;
export const cancelMarking = () => mark(null);

export async function refreshPrompts(name, names) {
  [episode, episodeNames] = [name, names];
  ({ prompts, views } = await ask(address("/prompts", { episode })));
  show();
}

function mark(view) {
  [marking, drag] = [view && { object: view.object, camera: view.camera }, null];
  if (view) video.pause();
  show();
}

// In shares of the marked camera's view.
function place({ clientX, clientY }) {
  const { left, top, width, height } = marks.getBoundingClientRect();
  const across = (about.cameras.length * (clientX - left)) / width;
  return [across - about.cameras.indexOf(marking.camera), (clientY - top) / height];
}

function draft() {
  const within = (share) => Math.round(1000 * Math.min(1, Math.max(0, share))) / 1000;
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [drag.start[axis], drag.end[axis]].map(within).sort((a, b) => a - b));
  const isBox = Math.min(right - left, bottom - top) > CLICK_SHARE;
  const at = isBox ? [left, top, right, bottom] : [within((left + right) / 2), within((top + bottom) / 2)];
  return { episode, ...marking, seconds: Math.round(1000 * video.currentTime) / 1000, at };
}

const isKnown = ({ camera, object }) => about.cameras.includes(camera) && Object.hasOwn(about.objects, object);
const isMissing = (view) => !view.examples.length && !view.is_unseen;

function coloured(object) {
  const name = make("span", object);
  name.style.color = about.objects[object] ?? "";
  return name;
}

function show() {
  const missing = prompts.length ? views.filter(isMissing).length : 0;
  let instruction = "SAM 2.1 needs one example of each object in each camera. Episodes from the twin need none.";
  if (missing) instruction = `${missing} still missing: skillweave label needs each one marked, or noted as never seen.`;
  else if (prompts.length) instruction = "None is missing. Run skillweave label to use them.";
  if (marking) instruction = `Click the ${marking.object} in the ${marking.camera} view, or drag a box round it.`;
  write("instruction", instruction);
  byId("instruction").className = marking ? "good" : missing ? "warn" : "hint";
  byId("coverage").replaceChildren(...views.map(coverageRow));

  const own = prompts.filter((prompt) => prompt.episode === episode && isKnown(prompt));
  const strays = prompts.filter((prompt) => !episodeNames.includes(prompt.episode) || !isKnown(prompt));
  byId("prompts").replaceChildren(...(own.length ? own.map(promptRow) : [row(["None."], "hint")]));
  byId("strays").replaceChildren(...strays.map((prompt) => row([prompt.episode, prompt.object, prompt.camera, remover(prompt)])));
  byId("strays-title").hidden = !strays.length;
  showMarks();
}

function coverageRow(view) {
  const { object, camera, examples, is_unseen } = view;
  const lender = examples[0]?.episode;
  const lack = prompts.length ? "missing" : "not marked";
  const source = lender === episode ? "marked here" : lender ? `from ${lender}` : is_unseen ? "never seen" : lack;
  const isMarking = marking?.object === object && marking.camera === camera;
  const actions = [button(isMarking ? "Cancel" : "Mark", () => mark(isMarking ? null : view))];
  if (!lender) {
    const flip = () => change("/prompts/unseen", { camera, object, is_unseen: !is_unseen });
    actions.push(" ", button(is_unseen ? "Undo" : "This camera never sees it", flip));
  }
  const tone = isMissing(view) && prompts.length ? "warn" : "hint";
  return row([coloured(object), camera, make("span", source, tone), actions]);
}

function promptRow(prompt) {
  const goThere = button(`at ${prompt.seconds.toFixed(1)} s`, () => {
    video.pause();
    video.currentTime = prompt.seconds;
  });
  const isUsed = JSON.stringify(views).includes(JSON.stringify(prompt));
  const note = make("span", isUsed ? "" : "unused: newer ones count", "hint");
  return row([coloured(prompt.object), prompt.camera, goThere, remover(prompt), note]);
}

const remover = (prompt) => button("Remove", () => change("/prompts/remove", prompt));

function showMarks() {
  const across = (camera, share) => (about.cameras.indexOf(camera) + share) / about.cameras.length;
  const isShown = (prompt) => prompt.episode === episode && isKnown(prompt) && Math.abs(prompt.seconds - video.currentTime) < SAME_FRAME_S;
  const otherViews = about.cameras.filter((camera) => marking && camera !== marking.camera);
  marks.classList.toggle("marking", Boolean(marking));
  marks.replaceChildren(
    ...otherViews.map((camera) => shape("rect", { x: across(camera, 0), width: 1 / about.cameras.length, height: 1 })),
    ...[...prompts.filter(isShown), ...(drag ? [draft()] : [])].map(({ camera, object, at: [left, top, right = left, bottom = top] }) => {
      const d = `M${across(camera, left)} ${top}H${across(camera, right)}V${bottom}H${across(camera, left)}Z`;
      return shape("path", { d, stroke: about.objects[object], "stroke-width": left === right ? 9 : 2 });
    }),
  );
}
