const TONES_HZ = { started: 880, ended: 590, failed: 200 };
let audio;

// Browsers allow sound only after a key or a click.
for (const kind of ["keydown", "click"]) addEventListener(kind, () => (audio ??= new AudioContext()).resume(), true);

export function sound(event) {
  if (!audio) return;
  const tone = new OscillatorNode(audio, { frequency: TONES_HZ[event] });
  tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + (event === "failed" ? 0.5 : 0.12));
}
