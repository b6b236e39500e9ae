// What shows above both tabs: the link, the robot, a running take, and what to do next.
import { byId, forgetRefusal, showBar, write } from "./common.js";
import { isStarting } from "./link.js";
import { sound } from "./sound.js";

const STEPS = { reset: "Reset", guide: "Guide", enable: "Enable" };
let isRunOver = false;
let wasStopped = false;

export function showHeader(state, before, about) {
  const { robot, recorder, runner, sequencer } = state;
  if (runner?.rollouts) isRunOver = Boolean(runner.code) && runner.rollout === runner.rollouts;
  if (state.trial) isRunOver = state.trial.step === "over";
  wasStopped ||= robot?.state === "stopped";
  showBar("link", ...linkTrouble(state, about));
  if (!about.is_live) return;

  const isUnknown = state.lost || state.silent.includes("robot");
  const speed = robot?.speed_scale < 1 ? ` Speed ${Math.round(100 * robot.speed_scale)} %.` : "";
  const known = robot?.state === "setting scene" ? "Setting the scene…" : `The robot is ${robot?.state}.${speed}`;
  write("robot", robot ? known : isUnknown ? "The robot's state is unknown." : "No robot yet.");
  byId("robot").className = robot?.state === "stopped" ? "bad" : isUnknown ? "warn" : "";
  write("take", recorder?.recording ? `● Recording ${recorder.seconds.toFixed(1)} s` : "");
  showBar("guidance", ...guidance(state));

  const canStep = ["stopped", "disabled", "guided"].includes(robot?.state) || (robot?.state === "enabled" && robot.step === "guide");
  byId("enable").hidden = !canStep;
  write("enable-label", robot?.state === "guided" ? "Hold" : (STEPS[robot?.step] ?? ""));
  byId("start").hidden = !(runner?.awaits_start && robot?.state === "enabled");
  byId("takeover").hidden = !sequencer?.subtask;
  write("takeover-label", sequencer?.paused ? "Resume" : state.devices ? "Take over" : "Pause");

  if (robot?.state !== before.robot?.state) forgetRefusal();
  if (before.recorder?.recording && !recorder) sound("failed");
}

function linkTrouble({ lost, silent = [] }, about) {
  if (lost === "ended" && isRunOver) return ["The run is over, and SkillWeave has ended."];
  if (lost === "ended") return ["SkillWeave has ended, or cannot be reached. This page reconnects by itself.", "alarm"];
  if (lost && !about.is_live) return ["The console is not answering.", "alarm"];
  if (lost) {
    const instead = "To stop the robot, press its emergency stop, or escape in SkillWeave's terminal.";
    return [`The console is not answering: nothing here is live, and Stop may not work. ${instead}`, "alarm"];
  }
  return silent.length && !isRunOver ? [`No word from: ${silent.join(", ")}. See the terminal.`, "alarm"] : [""];
}

function guidance(state) {
  const { robot, recorder, runner, sequencer } = state;
  if (isStarting(state) && (recorder || sequencer)) return ["Waiting for the robot to start. If that takes long, see the terminal."];
  if (isRunOver) return [robot?.state === "stopped" ? `Stopped. ${robot.cause}` : ""];
  const enable = STEPS[robot?.last_step];
  if (robot?.state === "stopped") return [`Stopped. ${robot.cause} To go on, press Reset, then ${enable}.`, "bad"];
  if (runner?.awaits_start) {
    return [`Set the scene, ${robot?.state === "enabled" ? "" : "press Enable, "}then press Start rollout.`, "warn"];
  }
  if (robot?.state === "disabled" && !runner) return [`Press ${enable} to let the robot move.`, "warn"];
  // Otherwise the runner enables a simulated robot itself.
  if (robot?.state === "disabled" && wasStopped) return ["Press Enable to start the next rollout.", "warn"];
  if (recorder?.recording && byId("live").hidden) return ["A take is running. Its keys work under Live.", "warn"];
  if (sequencer?.paused) return ["The task is paused. Press Resume to hand the robot back to the policy.", "warn"];
  return [""];
}
