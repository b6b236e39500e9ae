const TONES_HZ = { started: 880, ended: 590, failed: 200 };
// Made now, as that can take half a second, which the first key must not wait: it may be Stop.
const audio = new AudioContext();

// Browsers allow sound only after a key or a click.
for (const kind of ["keydown", "click"]) addEventListener(kind, () => audio.resume());

export function sound(event) {
  if (audio.state !== "running") return;
  const tone = new OscillatorNode(audio, { frequency: TONES_HZ[event] });
  tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + (event === "failed" ? 0.5 : 0.12));
}
