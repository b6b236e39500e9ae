import { ask, byId, forgetRefusal } from "./common.js";
import { followState, startControls } from "./controls.js";
import { showHeader } from "./header.js";
import { watchLink } from "./link.js";
import { showLive, startLive } from "./live.js";
import { startReview } from "./review.js";
import { showTrial, startTrial } from "./trial.js";

const about = await ask("/about");
const title = about.namespace ? `${about.task} on ${about.namespace}` : about.task;
byId("task").textContent = title;
document.title = `SkillWeave: ${title}`;
byId("live-tab").hidden = byId("robot-buttons").hidden = !about.is_live;

function showTab() {
  const current = about.is_live && location.hash !== "#review" ? "live" : "review";
  for (const tab of ["live", "review"]) {
    byId(tab).hidden = tab !== current;
    byId(`${tab}-tab`).classList.toggle("current", tab === current);
  }
  forgetRefusal();
}

addEventListener("hashchange", showTab);
showTab();
startReview(about);
if (about.is_live) {
  startControls();
  startLive(about);
  startTrial();
}
watchLink(about, (state, before) => {
  showHeader(state, before, about);
  if (!about.is_live) return;
  followState(state, before, about);
  showLive(state, about);
  showTrial(state);
});
