import { alertUser, ask, byId, make, reporting, shape } from "./common.js";

const CLICK_SHARE = 0.015; // of a view; a shorter drag is a click
const video = byId("video");
let about, current, dragStart;

export function startReview(given) {
  about = given;
  Object.entries(about.objects).forEach(([name, colour], index) => {
    const label = make("label", name);
    label.style.color = colour;
    label.prepend(Object.assign(make("input"), { type: "radio", name: "object", value: name, checked: !index }));
    byId("objects").append(label);
  });
  byId("play").onclick = () => (video.paused ? video.play() : video.pause());
  video.onplay = video.onpause = () => (byId("play").textContent = video.paused ? "Play" : "Pause");
  video.ontimeupdate = () => {
    byId("seek").value = video.currentTime / video.duration || 0;
    showMarks();
  };
  video.onerror = async () => {
    const reply = await fetch(video.src);
    alertUser(reply.ok ? "This browser cannot play H.264." : await reply.text());
  };
  byId("seek").oninput = () => (video.currentTime = byId("seek").value * video.duration || 0);
  byId("exclude").onclick = () => change("/exclude", { excluded: current.excluded === null });
  byId("forget").onclick = () => change("/forget", {});
  byId("marks").onpointerdown = (event) => {
    video.pause();
    byId("marks").setPointerCapture(event.pointerId);
    dragStart = place(event);
  };
  byId("marks").onpointerup = (event) => addPrompt(dragStart, place(event));
}

export const refreshReview = () => reporting(showEpisodes);

function change(path, body) {
  reporting(() => ask(path, { episode: current.name, ...body }).then(showEpisodes));
}

async function showEpisodes() {
  const episodes = await ask("/episodes");
  const items = episodes.map((episode) => {
    const kind = episode.excluded !== null ? "excluded" : episode.doubts?.length ? "warn" : "";
    const [item, button] = [make("li"), make("button", episode.name, kind)];
    button.onclick = () => reporting(async () => select(episode));
    item.append(button);
    return item;
  });
  byId("episodes").replaceChildren(...(items.length ? items : [make("li", "No episodes yet.")]));
  const chosen = episodes.find(({ name }) => name === current?.name) ?? episodes[0];
  if (chosen) select(chosen);
}

function select(episode) {
  if (episode.name !== current?.name) {
    video.src = `/video?${new URLSearchParams({ episode: episode.name })}`;
    byId("play").textContent = "Play";
  }
  current = episode;
  for (const button of byId("episodes").querySelectorAll("button")) {
    button.classList.toggle("current", button.textContent === episode.name);
  }
  byId("player").hidden = false;
  byId("episode").textContent = episode.name;
  byId("exclude").textContent = episode.excluded === null ? "Exclude" : "Include";
  byId("findings").textContent = [episode.excluded ?? "", ...(episode.doubts ?? ["No masks yet."])].join(" ");
  byId("forget").textContent = `Forget its prompts (${episode.prompts.length})`;
  showMarks();
}

// In views across, and in shares of the height.
function place({ clientX, clientY }) {
  const { left, top, width, height } = byId("marks").getBoundingClientRect();
  return [(about.cameras.length * (clientX - left)) / width, (clientY - top) / height];
}

function addPrompt(start, end) {
  const view = Math.min(Math.floor(start[0]), about.cameras.length - 1);
  const within = (share) => Math.round(1000 * Math.min(1, Math.max(0, share))) / 1000;
  const [left, right] = [start[0] - view, end[0] - view].map(within).sort();
  const [top, bottom] = [start[1], end[1]].map(within).sort();
  const isBox = Math.min(right - left, bottom - top) > CLICK_SHARE;
  change("/prompt", {
    camera: about.cameras[view],
    object: document.querySelector("[name=object]:checked").value,
    seconds: Math.round(1000 * video.currentTime) / 1000,
    at: isBox ? [left, top, right, bottom] : [within((left + right) / 2), within((top + bottom) / 2)],
  });
}

function showMarks() {
  const shown = current.prompts.filter(({ seconds }) => Math.abs(seconds - video.currentTime) < 0.1);
  byId("marks").replaceChildren(
    ...shown.map(({ camera, object, at: [left, top, right = left, bottom = top] }) => {
      const across = (share) => (about.cameras.indexOf(camera) + share) / about.cameras.length;
      const d = `M${across(left)} ${top}H${across(right)}V${bottom}H${across(left)}Z`;
      return shape("path", { d, stroke: about.objects[object], "stroke-width": left === right ? 9 : 2 });
    }),
  );
}
