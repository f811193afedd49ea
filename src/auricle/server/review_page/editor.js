// One utterance: its sound, its words, and the box in which its text is typed.

import { request } from "./api.js";
import { byId, clock, element } from "./dom.js";
import { Player } from "./player.js";

const MARGIN_SECONDS = 0.08;
const CLIPS_KEPT = 12;
const TINTS = { unlikely: "wrong-tint", doubtful: "doubt-tint" };

const doubtOf = (confidence) =>
  confidence === null || confidence >= 0.8 ? "" : confidence >= 0.5 ? "doubtful" : "unlikely";

export class Editor {
  text = byId("text");
  #clips = new Map();
  #words = [];
  #path = null;

  constructor(onError) {
    this.onError = onError;
    this.player = new Player(byId("wave"), (time) => {
      byId("play-label").textContent = time === null ? "Play" : "Stop";
      for (const { button, start, end } of this.#words) {
        button.classList.toggle("sounding", time !== null && start <= time && time < end);
      }
    });
  }

  async show(line, text, path) {
    const times = line.untimed ? "no times" : `${clock(line.start)} to ${clock(line.end)}`;
    byId("where").textContent = `${line.file} · ${times}`;
    byId("state").textContent = line.checked ? "Checked" : "Not checked";
    byId("state").classList.toggle("checked", line.checked);
    this.text.lang = byId("words").lang = line.language ?? "";
    if (this.text.value !== text) this.text.value = text;
    this.#words = line.words.map(([word, start, end, confidence]) => {
      const doubt = line.checked ? "" : doubtOf(confidence);
      const title = doubt && `${Math.round(100 * confidence)}% likely to be right`;
      const button = element("button", { className: doubt, title, tabIndex: -1 }, word);
      const timed = { word, start: start - line.start, end: end - line.start, doubt, button };
      button.onclick = () => this.#pick(timed);
      return timed;
    });
    byId("words").replaceChildren(...this.#words.map(({ button }) => button));
    byId("doubtful").disabled = !this.#words.some(({ doubt }) => doubt);
    byId("word").disabled = !this.#words.length;

    const isNew = path !== this.#path;
    this.#path = path;
    if (isNew) this.player.load(null);
    this.player.canvas.ariaBusy = "true";
    try {
      const wav = await this.fetch(path);
      if (path !== this.#path) return;
      const marks = this.#words.filter(({ doubt }) => doubt);
      this.player.load(wav, marks.map((word) => ({ ...word, colour: TINTS[word.doubt] })));
      this.player.canvas.ariaBusy = "false";
      if (isNew) this.player.play();
    } catch (error) {
      if (path !== this.#path) return;
      this.player.canvas.ariaBusy = "false";
      this.onError(error);
    }
  }

  fetch(path) {
    if (!this.#clips.has(path)) {
      const clip = request(path).then((response) => response.arrayBuffer());
      clip.catch(() => this.#clips.delete(path));
      this.#clips.set(path, clip);
      if (this.#clips.size > CLIPS_KEPT) this.#clips.delete(this.#clips.keys().next().value);
    }
    return this.#clips.get(path);
  }

  nextDoubtful() {
    const doubts = this.#inText().filter(({ word, at }) => word.doubt && at >= 0);
    const next = doubts.find(({ at }) => at >= this.text.selectionEnd) ?? doubts[0];
    if (next) this.#pick(next.word);
  }

  playWordAtCursor() {
    const cursor = this.text.selectionStart;
    const words = this.#inText();
    const before = words.findLastIndex(({ at }) => 0 <= at && at <= cursor);
    const isPast = before < 0 || cursor > words[before].at + words[before].word.word.length;
    // A word that has been retyped lies after the last one that is still there.
    const found = words[before + isPast] ?? words[before];
    if (found) this.#play(found.word);
  }

  // Where each timed word stands in the text as it is now, or -1: their longest common run.
  #inText() {
    const typed = [...this.text.value.matchAll(/\p{sc=Han}|[^\s\p{sc=Han}]+/gu)];
    const plain = (word) => word.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
    const was = this.#words.map(({ word }) => plain(word));
    const now = typed.map(([word]) => plain(word));
    const common = Array.from({ length: was.length + 1 }, () => new Uint16Array(now.length + 1));
    for (let i = was.length - 1; i >= 0; i--) {
      for (let j = now.length - 1; j >= 0; j--) {
        const skipping = Math.max(common[i + 1][j], common[i][j + 1]);
        common[i][j] = was[i] === now[j] ? common[i + 1][j + 1] + 1 : skipping;
      }
    }
    let j = 0;
    return this.#words.map((word, i) => {
      while (j < now.length && was[i] !== now[j] && common[i][j + 1] > common[i + 1][j]) j++;
      if (was[i] !== now[j]) return { word, at: -1 };
      const found = typed[j++];
      return { word, at: found.index, length: found[0].length };
    });
  }

  #pick(word) {
    const { at, length } = this.#inText().find((each) => each.word === word);
    this.text.focus();
    if (at >= 0) this.text.setSelectionRange(at, at + length);
    this.#play(word);
  }

  #play({ start, end }) {
    this.player.play(start - MARGIN_SECONDS, end + MARGIN_SECONDS);
  }
}
