// The Review tab: the list of episodes, and the player.
import { address, ask, button, byId, make, notify, repeat, reporting, write } from "./common.js";
import { cancelMarking, promptCount, refreshPrompts, startPrompts } from "./prompts.js";

const WATCH_PERIOD_MS = 1000;
const video = byId("video");
const preview = byId("preview");
let about, current, revision, previewedFrom;
let episodes = [];
let refreshes = Promise.resolve();

export function startReview(given) {
  about = given;
  byId("captions").append(...about.cameras.map((camera) => make("span", camera)));
  startPrompts(about, { change, togglePlaying });
  byId("play").onclick = togglePlaying;
  video.onplay = video.onpause = video.onemptied = () => write("play", video.paused ? "Play" : "Pause");
  video.ontimeupdate = video.onloadeddata = () => {
    byId("seek").value = video.currentTime / video.duration || 0;
    if (video.readyState) write("clock", `${video.currentTime.toFixed(1)} of ${video.duration.toFixed(1)} s`);
  };
  video.addEventListener("play", startPreview);
  for (const event of ["pause", "emptied", "error"]) video.addEventListener(event, endPreview);
  video.onloadedmetadata = () => {
    if (previewedFrom) video.currentTime = (performance.now() - previewedFrom) / 1000;
    endPreview();
  };
  preview.onload = () => {
    if (!preview.src.includes("/preview")) return;
    previewedFrom ??= performance.now();
    preview.hidden = false;
  };
  video.onresize = () => (byId("captions").style.maxWidth = `${video.videoWidth}px`);
  video.onerror = () => {
    write("clock", "No video.");
    reporting(async () => {
      const reply = await fetch(video.src);
      notify(reply.ok ? "This browser cannot play H.264." : await reply.text(), { failed: true });
    });
  };
  byId("seek").oninput = () => (video.currentTime = byId("seek").value * video.duration || 0);
  byId("exclude").onclick = () => change("/exclude", { episode: current.name, excluded: current.excluded === null });
  byId("cut").onclick = () => reporting(cut);
  addEventListener("hashchange", watch);
  repeat(WATCH_PERIOD_MS, watch);
}

const togglePlaying = () => (video.paused ? video.play().catch(() => {}) : video.pause()); // onerror tells why
const change = (path, body) => reporting(() => ask(path, body).then(refresh));

// A long episode's video takes a while to make. Until then it plays as a stream of pictures.
function startPreview() {
  if (!video.readyState) preview.src = address("/preview", { episode: current.name, at: Date.now() });
}

function endPreview() {
  preview.removeAttribute("src");
  [preview.hidden, previewedFrom] = [true, undefined];
}

// The rest is shown next, since it may need another cut.
async function cut() {
  video.pause();
  const parts = await ask("/cut", { episode: current.name, seconds: video.currentTime });
  notify(`Cut into ${parts.join(" and ")}.`);
  await refresh();
  await inTurn(() => select(parts[1]));
}

// The recorder and `skillweave label` change the episodes while this page is open.
async function watch() {
  if (document.hidden || byId("review").hidden) return;
  const latest = await ask("/revision").catch(() => revision);
  if (latest === revision) return;
  revision = latest;
  await refresh();
}

// One after another, so that an older answer never replaces a newer one.
function inTurn(work) {
  refreshes = refreshes.then(work).catch((error) => reporting(() => Promise.reject(error)));
  return refreshes;
}

function refresh() {
  return inTurn(async () => {
    episodes = await ask("/episodes");
    await select(current?.name);
  });
}

async function select(name) {
  const [before, episode] = [current, episodes.find((each) => each.name === name) ?? episodes[0]];
  current = episode;
  byId("player").hidden = !episode;
  try {
    if (!episode) return;
    if (episode.name !== before?.name) cancelMarking();
    if (episode.name !== before?.name || episode.version !== before.version) {
      const seconds = episode.name === before?.name ? video.currentTime : 0;
      video.src = `${address("/video", { episode: episode.name, version: episode.version })}#t=${seconds}`;
      write("clock", "Making the video…");
    }
    write("episode", episode.name);
    write("exclude", episode.excluded === null ? "Exclude" : "Include");
    const lack = Object.keys(about.objects).length && episode.excluded === null ? ["No masks yet: skillweave label makes them."] : [];
    write("findings", [episode.excluded ?? "", ...(episode.doubts ?? lack)].join(" ").trim());
    await refreshPrompts(episode.name, episodes.map((each) => each.name));
  } finally {
    showList(); // also when the prompts cannot be read
  }
}

function tags({ name, is_correction, doubts, excluded }) {
  const count = promptCount(name);
  return [
    is_correction && make("span", "correction", "tag good"),
    doubts?.length && make("span", "doubtful", "tag warn"),
    excluded !== null && make("span", "excluded", "tag hint"),
    count && make("span", count === 1 ? "1 prompt" : `${count} prompts`, "tag hint"),
  ].filter(Boolean);
}

function showList() {
  const hadFocus = byId("episodes").contains(document.activeElement);
  const items = episodes.map((episode) => {
    const choice = button([make("span", episode.name, "name"), ...tags(episode)], () => inTurn(() => select(episode.name)));
    choice.classList.toggle("excluded", episode.excluded !== null);
    choice.classList.toggle("current", episode === current);
    return make("li", choice);
  });
  byId("episodes").replaceChildren(...(items.length ? items : [make("li", "No episodes yet. Record some with skillweave collect.")]));
  byId("tags").replaceChildren(...(current ? tags(current) : []));
  if (hadFocus) byId("episodes").querySelector(".current")?.focus({ preventScroll: true });
}
