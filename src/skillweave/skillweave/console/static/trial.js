// A series of trials: what the operator is asked, and their verdicts.
import { ask, byId, reporting, write } from "./common.js";

let noteOf = 0; // the trial whose note is in the field

export function startTrial() {
  // With each letter, so that a pedal that moves on at once loses none.
  let sending = Promise.resolve();
  byId("note").oninput = ({ target: { value: note } }) => {
    sending = sending.then(() => reporting(() => ask("/note", { note })));
  };
  byId("note").addEventListener("keydown", (event) => event.key === "Enter" && event.target.blur());
}

export function showTrial({ trial }) {
  byId("trial").hidden &&= !trial;
  byId("trial").classList.toggle("stale", !trial);
  if (!trial) return;
  document.body.classList.add("blind");
  write("trials-done", `${trial.done} of ${trial.planned} trials:`);
  write("trial-prompt", trial.prompt);
  write("trial-verdicts", trial.verdicts && `Trial ${trial.judged}: ${trial.verdicts}`);
  byId("proceed").hidden = !["next", "start"].includes(trial.step);
  byId("verdict-buttons").hidden = trial.step !== "verdict";
  byId("amending").hidden = !trial.judged;
  if (trial.judged !== noteOf) byId("note").value = trial.note;
  noteOf = trial.judged;
}
