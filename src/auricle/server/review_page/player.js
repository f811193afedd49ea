// Playing a clip or a part of it, and drawing its waveform.

const RATE = 16000;
const HEADER_BYTES = 44;
const SLOW = 0.65;

export class Player {
  #audio = new Audio();
  #wav = null;
  #peaks = [];
  #marks = [];
  #from = 0;
  #frame = 0;

  // `onTime` gets the seconds into the clip while it plays, and null when it stops.
  constructor(canvas, onTime) {
    this.canvas = canvas;
    this.onTime = onTime;
    this.#audio.hidden = true;
    canvas.after(this.#audio);
    for (const name of ["play", "pause"]) this.#audio.addEventListener(name, () => this.#tick());
    canvas.addEventListener("click", (event) => event.shiftKey || this.play(this.timeOf(event)));
    new ResizeObserver(() => this.#measure()).observe(canvas);
  }

  get seconds() {
    return this.#wav ? (this.#wav.byteLength - HEADER_BYTES) / 2 / RATE : 0;
  }

  // Where a click on the waveform was, in seconds into the clip.
  timeOf(event) {
    return (event.offsetX / this.canvas.clientWidth) * this.seconds;
  }

  get isPlaying() {
    return !this.#audio.paused;
  }

  set isSlow(isSlow) {
    this.#audio.defaultPlaybackRate = this.#audio.playbackRate = isSlow ? SLOW : 1;
  }

  // Each mark has a start, an end, and the name of a colour.
  load(wav, marks = []) {
    this.#audio.pause();
    [this.#wav, this.#marks] = [wav, marks];
    this.#measure();
    this.onTime(null);
  }

  // A part becomes a file of its own, because no timer stops playback exactly at a word's end.
  play(from = 0, to = this.seconds) {
    if (!this.#wav) return;
    this.#from = Math.max(from, 0);
    const [first, last] = [this.#from, to].map((time) => HEADER_BYTES + 2 * Math.round(time * RATE));
    const samples = this.#wav.slice(first, last);
    const header = new DataView(this.#wav.slice(0, HEADER_BYTES));
    header.setUint32(4, HEADER_BYTES - 8 + samples.byteLength, true);
    header.setUint32(HEADER_BYTES - 4, samples.byteLength, true);
    URL.revokeObjectURL(this.#audio.src);
    this.#audio.src = URL.createObjectURL(new Blob([header, samples], { type: "audio/wav" }));
    // A browser plays nothing before the first key or click, and a newer clip cuts this one off.
    this.#audio.play().catch(() => {});
  }

  toggle() {
    if (this.isPlaying) this.#audio.pause();
    else this.play();
  }

  #tick() {
    cancelAnimationFrame(this.#frame);
    const time = this.isPlaying ? this.#from + this.#audio.currentTime : null;
    this.#draw(time);
    this.onTime(time);
    if (this.isPlaying) this.#frame = requestAnimationFrame(() => this.#tick());
  }

  #measure() {
    const { canvas } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const samples = this.#wav ? new Int16Array(this.#wav, HEADER_BYTES) : [];
    this.#peaks = new Float32Array(samples.length && canvas.clientWidth / 3);
    samples.forEach((sample, at) => {
      const bar = Math.floor((at * this.#peaks.length) / samples.length);
      this.#peaks[bar] = Math.max(this.#peaks[bar], Math.abs(sample) / 32768);
    });
    this.#draw(null);
  }

  #draw(time) {
    const { width, height } = this.canvas;
    const context = this.canvas.getContext("2d");
    const style = getComputedStyle(this.canvas);
    const paint = (colour) => (context.fillStyle = style.getPropertyValue(`--${colour}`));
    const x = (seconds) => (seconds / this.seconds) * width;
    context.clearRect(0, 0, width, height);
    for (const { start, end, colour } of this.#marks) {
      paint(colour);
      context.fillRect(x(start), 0, x(end - start), height);
    }
    const step = width / this.#peaks.length;
    const bars = (colour, stop) => {
      paint(colour);
      this.#peaks.subarray(0, stop).forEach((peak, bar) => {
        const size = Math.max(peak * height, devicePixelRatio);
        context.fillRect(bar * step, (height - size) / 2, step * 0.7, size);
      });
    };
    bars("wave");
    if (time === null) return;
    bars("accent", x(time) / step);
    context.fillRect(x(time), 0, 2 * devicePixelRatio, height);
  }
}
