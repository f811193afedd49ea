// The page: which list and which utterance are open, and what each button and key does.

import { ask } from "./api.js";
import { byId, clock, element, nameOf } from "./dom.js";
import { Editor } from "./editor.js";
import { listenForKeys } from "./keys.js";
import { showSpeakers } from "./speakers.js";

const UNINTELLIGIBLE = "[unintelligible]";
const ADVICE = {
  dev: "This sample was drawn at random, to measure models by. Skip none of it, and trust no draft.",
  queue: "The speakers take turns, each with the utterance that the model doubts most.",
  recording: "Each correction is kept at once. Save writes them into the transcript files.",
};

const editor = new Editor(complain);
const typed = new Map(); // Text that is not confirmed yet, by its line's key.
const undoable = [];
let desk, sheet, lines, at;
let work = Promise.resolve();
let waiting = 0;

const purpose = () => desk.sheets[sheet].purpose;
const clipOf = (line) => `sheets/${sheet}/clips/${line.key}`;
const indexOf = (key) => lines.findIndex((line) => line.key === key);
const textOf = (line) => typed.get(line.key) ?? line.text;
const seen = ({ key, version }) => [key, version];

function notify(message, isError = false) {
  Object.assign(byId("notice"), { textContent: message, hidden: !message });
  byId("notice").classList.toggle("error", isError);
}

function complain(error) {
  notify(error.message, true);
}

// One at a time, so that each starts from what the last one left.
function perform(action) {
  waiting++;
  byId("status").textContent = "Working…";
  document.body.ariaBusy = "true";
  work = work.then(async () => {
    notify("");
    let status = "Not saved";
    try {
      status = (await action()) ?? "";
    } catch (error) {
      complain(error);
      if (error.isConflict) await reload(error.message).catch(complain);
    }
    if (--waiting) return;
    byId("status").textContent = status;
    document.body.ariaBusy = "false";
  });
}

async function reload(reason) {
  const { key } = lines[at];
  showLines((await ask(`sheets/${sheet}`)).lines, key);
  const parts = [reason];
  if (typed.has(key) && lines[at].key === key) {
    parts.push(`It now reads: ${lines[at].text}`, "Your text is below. Confirm again to keep it.");
  } else if (typed.has(key)) {
    parts.push(`You had typed: ${typed.get(key)}`);
    typed.delete(key);
  }
  notify(parts.join("\n"), true);
}

async function openSheet(number, key) {
  byId("sheets").selectedIndex = sheet ?? number;
  const found = await ask(`sheets/${number}`);
  byId("sheets").selectedIndex = sheet = number;
  for (const id of ["saving", "cutting", "speakers"]) byId(id).hidden = purpose() !== "recording";
  byId("advice").textContent = ADVICE[purpose()];
  byId("editor").hidden = false;
  showLines(found.lines, key);
}

function showLines(found, key) {
  lines = found;
  byId("lines").replaceChildren(...lines.map(listItem));
  showTotals();
  const places = [indexOf(key), lines.findIndex((line) => !line.checked), 0];
  select(places.find((index) => index >= 0));
}

function listItem(line) {
  const facts = [nameOf(line.speaker), purpose() === "recording" ? clock(line.start) : ""];
  const item = element(
    "li",
    { onclick: () => select(indexOf(line.key)) },
    element("small", {}, ...facts.map((fact) => element("span", {}, fact))),
    element("div", { dir: "auto" }, line.text || (line.checked ? "(no speech)" : "…")),
  );
  item.classList.toggle("checked", line.checked);
  item.classList.toggle("typed", typed.has(line.key));
  return item;
}

function sheetTitle({ name, checked, total }) {
  return `${name} (${checked}/${total})`;
}

function showTotals() {
  const done = lines.filter((line) => line.checked);
  const seconds = done.reduce((sum, line) => sum + (line.untimed ? 0 : line.end - line.start), 0);
  Object.assign(desk.sheets[sheet], { checked: done.length, total: lines.length });
  Object.assign(byId("progress"), { max: lines.length, value: done.length });
  byId("sheets").options[sheet].textContent = sheetTitle(desk.sheets[sheet]);
  byId("count").textContent = `${done.length} of ${lines.length} checked · ${clock(seconds)}`;
  if (purpose() === "recording") showSpeakers(lines, changeSpeakers);
}

function select(index) {
  if (!lines[index]) return;
  const line = lines[(at = index)];
  byId("lines").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("lines").children[at].ariaCurrent = "true";
  if (innerWidth > 768) byId("lines").children[at].scrollIntoView({ block: "nearest" });
  const voices = line.speakers.map((name, number) => {
    const key = number < 9 ? [" ", element("kbd", {}, `Alt ${number + 1}`)] : [];
    const ariaPressed = String(name === line.speaker);
    return element("button", { ariaPressed, onclick: () => giveTo(name) }, name, ...key);
  });
  byId("voices").replaceChildren(...voices);
  byId("speaker").value = "";
  editor.show(line, textOf(line), clipOf(line));
  editor.text.focus();
  for (const coming of lines.slice(at + 1, at + 4)) editor.fetch(clipOf(coming));
}

// `drafts` pairs keys with what was typed there before the change, which undoing brings back.
function remember(change, key, drafts = []) {
  undoable.push({ change, sheet, key, drafts });
  byId("undo").disabled = false;
}

// The line as it is once the actions that were waiting are done.
function current(key) {
  if (indexOf(key) < 0) throw new Error("The list changed before that could be done. Do it again.");
  return lines[indexOf(key)];
}

async function correct(key, changes, drafts) {
  const answer = await ask(`sheets/${sheet}/correct`, { line: seen(current(key)), ...changes });
  remember(answer.change, key, drafts);
  if (typed.get(key) === changes.text) typed.delete(key);
  const [index, [line]] = [indexOf(key), answer.lines];
  if (purpose() === "recording") for (const other of lines) other.speakers = line.speakers;
  lines[index] = line;
  byId("lines").children[index].replaceWith(listItem(line));
  showTotals();
  return index;
}

function submit(text = editor.text.value) {
  const [{ key }, speaker] = [lines[at], byId("speaker").value.trim() || null];
  const drafts = text === editor.text.value ? [] : [[key, typed.get(key)]];
  if (text !== lines[at].text) typed.set(key, text);
  perform(async () => {
    const index = await correct(key, { text, speaker }, drafts);
    const isOpen = (line) => !line.checked;
    const isNext = (line, n) => n > index && (purpose() === "recording" || isOpen(line));
    const later = lines.findIndex(isNext);
    // The transcriber may have moved on, or typed more, while this was being written.
    if (at !== index || typed.has(key)) select(at);
    else if (later >= 0) select(later);
    else await finish(index, lines.findIndex(isOpen));
    return "Correction saved";
  });
}

async function finish(index, skipped) {
  if (skipped >= 0) {
    select(skipped);
    notify("That was the last one. This is the first that is not checked yet.");
  } else if (purpose() === "dev" && desk.sheets[sheet + 1]) {
    await openSheet(sheet + 1);
    notify("The dev sample is done. The model will learn from this queue, so check what you can.");
  } else if (lines.length === 1 && desk.sheets[sheet + 1]) {
    await openSheet(sheet + 1); // A corpus of short clips is worked through as one list.
  } else {
    select(index);
    const next = purpose() === "recording" ? "Save the transcript." : "Adapt, for a new queue.";
    notify(`All of this is checked. ${next}`);
  }
}

function giveTo(speaker) {
  const { key } = lines[at];
  if (!speaker) return false;
  perform(async () => {
    await correct(key, { speaker });
    select(at);
    return "Speaker saved";
  });
}

function changeSpeakers(name, body) {
  perform(async () => {
    const [answer, { key }] = [await ask(`sheets/${sheet}/${name}`, body), lines[at]];
    remember(answer.change, key);
    showLines(answer.lines, key);
    return "Speakers saved";
  });
}

// Asks for new lines in place of the `old` ones, or beside them, and opens the first.
function recut(name, old, body) {
  if (purpose() !== "recording") return false;
  perform(async () => {
    const known = new Set(lines.map(({ key }) => key));
    const asked = { seen: old.map(({ key }) => seen(current(key))), ...body };
    const answer = await ask(`sheets/${sheet}/${name}`, asked);
    const made = answer.lines.filter(({ key }) => !known.has(key));
    const gone = old.filter((line) => !answer.lines.some(({ key }) => key === line.key));
    remember(answer.change, old[0].key, [...gone, ...made].map(({ key }) => [key, typed.get(key)]));
    for (const { key } of gone) typed.delete(key);
    showLines(answer.lines, made[0].key);
    return "Times saved";
  });
}

function cut(time = null) {
  const { value, selectionStart: cursor } = editor.text;
  return recut("cut", [lines[at]], { texts: [value.slice(0, cursor), value.slice(cursor)], time });
}

function join() {
  const pair = lines.slice(at, at + 2);
  return pair.length === 2 && recut("join", pair, { texts: pair.map(textOf) });
}

function unintelligible() {
  const { text } = editor;
  if (text.selectionStart === text.selectionEnd) return submit(UNINTELLIGIBLE);
  text.setRangeText(UNINTELLIGIBLE, text.selectionStart, text.selectionEnd, "end");
  text.dispatchEvent(new Event("input"));
  text.focus();
}

function undo() {
  perform(async () => {
    const last = undoable.at(-1);
    if (!last) return "Nothing to undo";
    try {
      await ask(`sheets/${last.sheet}/undo`, { change: last.change });
      undoable.pop();
    } catch (error) {
      if (error.isConflict) undoable.pop();
      throw error;
    } finally {
      byId("undo").disabled = !undoable.length;
    }
    for (const [key, text] of last.drafts) {
      if (text === undefined) typed.delete(key);
      else typed.set(key, text);
    }
    await openSheet(last.sheet, last.key);
    return "Undone";
  });
}

function save() {
  perform(async () => {
    if (purpose() !== "recording") return "Corrections are saved as you confirm them";
    const { files, spared } = await ask(`sheets/${sheet}/save`, { format: byId("format").value });
    const more = (paths) => (paths.length > 6 ? [`and ${paths.length - 6} more`] : []);
    const some = (paths) => [...paths.slice(0, 6), ...more(paths)].join("\n");
    const parts = [
      `Saved: ${some(files)}`,
      spared.length && `Left as you edited it: ${some(spared)}`,
      typed.size && "Text that you have typed but not confirmed is not in it.",
    ];
    notify(parts.filter(Boolean).join("\n"));
    editor.text.focus();
    return "Transcript saved";
  });
}

function toggleSlow() {
  const isSlow = byId("slow").ariaPressed !== "true";
  byId("slow").ariaPressed = String(isSlow);
  editor.player.isSlow = isSlow;
  if (!editor.player.isPlaying) editor.player.play();
}

function turnTo(number) {
  if (desk.sheets[number]) perform(() => openSheet(number));
}

const buttons = {
  play: ["Escape", () => editor.player.toggle()],
  slow: ["Alt+L", toggleSlow],
  doubtful: ["Alt+J", () => editor.nextDoubtful()],
  word: ["Alt+W", () => editor.playWordAtCursor()],
  unintelligible: ["Alt+X", unintelligible],
  cut: ["Alt+C", () => cut()],
  join: ["Alt+N", join],
  "add-before": ["Alt+B", () => recut("add", [lines[at]], { after: false })],
  "add-after": ["Alt+A", () => recut("add", [lines[at]], { after: true })],
  undo: ["Alt+Z", undo],
  previous: ["Alt+ArrowUp", () => select(at - 1)],
  next: ["Alt+ArrowDown", () => select(at + 1)],
  save: ["Ctrl+S", save],
};

function listen() {
  for (const [id, [, action]] of Object.entries({ ...buttons, confirm: [null, () => submit()] })) {
    byId(id).onclick = () => {
      action();
      editor.text.focus();
    };
  }
  const digits = [..."123456789"].map((n) => [`Alt+${n}`, () => giveTo(lines[at].speakers[n - 1])]);
  listenForKeys({
    ...Object.fromEntries([...Object.values(buttons), ...digits]),
    "Alt+S": () => byId("speaker").focus(),
    "Alt+R": () => byId("speaker-rows").querySelector("input")?.select(),
    "Alt+PageUp": () => turnTo(sheet - 1),
    "Alt+PageDown": () => turnTo(sheet + 1),
    Enter: ({ target }) => {
      if (target === byId("speaker")) return giveTo(target.value.trim());
      return target === editor.text || target === document.body ? submit() : false;
    },
  });
  byId("sheets").onchange = ({ target }) => turnTo(target.selectedIndex);
  // The cursor must stay where it is, since it may say where the text is to be cut.
  byId("wave").onmousedown = (event) => event.preventDefault();
  byId("wave").onclick = (event) => {
    if (event.shiftKey) cut(lines[at].start + editor.player.timeOf(event));
    editor.text.focus();
  };
  editor.text.oninput = () => {
    const { key, text } = lines[at];
    if (editor.text.value === text) typed.delete(key);
    else typed.set(key, editor.text.value);
    byId("lines").children[at].classList.toggle("typed", typed.has(key));
  };
  addEventListener("beforeunload", (event) => (typed.size || waiting) && event.preventDefault());
}

perform(async () => {
  desk = await ask("desk");
  document.title = `${desk.title} · Auricle review`;
  byId("title").textContent = desk.title;
  byId("next-step").textContent = desk.next;
  byId("sheets").append(...desk.sheets.map((each) => element("option", {}, sheetTitle(each))));
  byId("format").append(...desk.formats.map((name) => element("option", {}, name)));
  byId("format").value = "cha";
  listen();
  const unfinished = desk.sheets.findIndex(({ checked, total }) => checked < total);
  await openSheet(Math.max(unfinished, 0));
});
