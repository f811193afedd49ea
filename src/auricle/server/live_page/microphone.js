// Runs on the audio thread, and hands the page 16-bit samples about every 40 ms.
registerProcessor("microphone", class extends AudioWorkletProcessor {
  held = [];

  process([[samples = []]]) {
    this.held.push(...samples);
    if (this.held.length >= sampleRate * 0.04) {
      this.port.postMessage(Int16Array.from(this.held, x => 32767 * Math.max(-1, Math.min(1, x))));
      this.held = [];
    }
    return true;
  }
});
