import { ask, byId } from "./common.js";
import { startLive } from "./live.js";
import { refreshReview, startReview } from "./review.js";

const about = await ask("/about");
byId("task").textContent = about.task;
byId("live-tab").hidden = !about.is_live;

function showTab() {
  const current = about.is_live && location.hash !== "#review" ? "live" : "review";
  for (const tab of ["live", "review"]) {
    byId(tab).hidden = tab !== current;
    byId(`${tab}-tab`).classList.toggle("current", tab === current);
  }
  if (current === "review") refreshReview();
}

startReview(about);
if (about.is_live) startLive(about);
addEventListener("hashchange", showTab);
showTab();
