// The server's latest state, or the reason why there is none.
import { ask, repeat } from "./common.js";

const PERIOD_MS = 100;
const PATIENCE_MS = 1000;

// `state.lost` is "frozen" or "ended", and the state then holds nothing else.
export const link = { state: {} };

export const isStarting = ({ lost, robot, silent }) => !lost && !robot && !silent.includes("robot");

export function watchLink(about, onChange) {
  const take = (state) => {
    const before = link.state;
    link.state = state;
    onChange(state, before);
  };
  repeat(about.is_live ? PERIOD_MS : 5 * PERIOD_MS, async () => {
    // The request stays open: new ones would pile up before a frozen server, and Stop behind them.
    const overdue = setTimeout(take, PATIENCE_MS, { lost: "frozen" });
    const state = await ask("/state").catch(() => ({ lost: "ended" }));
    clearTimeout(overdue);
    if (state.lost || state.server === about.server) return take(state);
    location.reload();
    await new Promise(() => {});
  });
}
