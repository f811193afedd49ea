const DOUBTFUL = 0.5;
const MOST_UNSENT_BYTES = 4e6;
const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone is blocked. Allow it in the address bar, and start again.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone is in use by another program.",
};

const $ = id => document.getElementById(id);
let stop = null;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function show(state) {
  const isOff = state === "off";
  document.body.className = state;
  $("toggle").textContent = state === "listening" ? "Stop" : "Start";
  $("toggle").disabled = !isOff && state !== "listening";
  $("speaker").disabled = $("language").disabled = !isOff;
  $("level").style.width = 0;
  $("status").textContent = {
    off: "The microphone is off", starting: "Starting…", listening: "Listening", ending: "Finishing…",
  }[state];
}

function complain(message) {
  $("problem").textContent = message;
  $("problem").hidden = !message;
}

function countCaptions() {
  const isEmpty = !$("captions").children.length;
  $("empty").hidden = !isEmpty;
  $("save").disabled = $("clear").disabled = isEmpty;
}

function addCaption({ text, words, start, language }, began) {
  const line = Object.assign(element("p", ""), { lang: language, dir: "auto" });
  let at = 0;
  for (const { word, confidence } of words) {
    const found = text.indexOf(word, at);
    line.append(text.slice(at, found), element("span", word, confidence < DOUBTFUL ? "doubtful" : ""));
    at = found + word.length;
  }
  line.append(text.slice(at));
  const clock = new Date(began + 1000 * start).toLocaleTimeString([], { timeStyle: "short" });
  const item = element("li", "");
  item.append(element("time", clock), line);

  const scroller = $("scroller");
  const isFollowing = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  $("captions").append(item);
  countCaptions();
  if (isFollowing) scroller.scrollTop = scroller.scrollHeight;
}

// On a server that has no tokens, this makes the browser one caller from visit to visit.
function ownToken() {
  try {
    return localStorage.auricleToken ??= crypto.randomUUID();
  } catch {
    return "";
  }
}

function connect(context, microphone, worklet, release) {
  const url = new URL("v1/audio/stream", location.href.replace(/^http/, "ws"));
  url.search = new URLSearchParams({
    rate: context.sampleRate, speaker: $("speaker").value, language: $("language").value, token: ownToken(),
  });
  const socket = new WebSocket(url);
  let began, problem = "The server is busy, or has stopped. Try again, or open its link again.";

  stop = () => {
    release();
    show("ending");
    socket.send(JSON.stringify({ type: "end" }));
  };
  const [track] = microphone.getTracks();
  const stopIfUnplugged = track.onended = () => {
    if (track.readyState !== "ended" || document.body.className !== "listening") return;
    complain("The microphone was disconnected.");
    stop();
  };
  worklet.port.onmessage = ({ data }) => {
    if (document.body.className !== "listening") return;
    if (socket.bufferedAmount > MOST_UNSENT_BYTES) {
      complain("The server cannot keep up.");
      return stop();
    }
    socket.send(data);
    const peak = data.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
    $("level").style.width = `${100 * Math.sqrt(peak / 32768)}%`;
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "ready") {
      [began, problem] = [Date.now(), "The connection to the server was lost."];
      show("listening");
      stopIfUnplugged();
    }
    if (message.type === "utterance") addCaption(message, began);
    if (message.type === "error") problem = message.error.message;
    if (message.type === "done") problem = "";
  };
  socket.onclose = () => {
    release();
    stop = null;
    show("off");
    if (problem) complain(problem);
  };
}

async function start() {
  if (!navigator.mediaDevices) {
    return complain("Browsers allow the microphone only over HTTPS, or on localhost.");
  }
  complain("");
  show("starting");
  const context = new AudioContext();
  let microphone;
  const release = () => {
    microphone?.getTracks().forEach(track => track.stop());
    if (context.state !== "closed") context.close();
  };
  try {
    await context.audioWorklet.addModule("page/microphone.js");
    // The browser's filters are made for calls, and take a weak voice for noise.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    microphone = await navigator.mediaDevices.getUserMedia({ audio });
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const worklet = new AudioWorkletNode(context, "microphone", mono);
    context.createMediaStreamSource(microphone).connect(worklet);
    connect(context, microphone, worklet, release);
  } catch (error) {
    release();
    show("off");
    complain(MICROPHONE_PROBLEMS[error.name] ?? `The microphone could not start: ${error.message}`);
  }
}

async function describeModel() {
  const { data: [model] } = await (await fetch("v1/models")).json();
  $("model").textContent = model.id + (model.adapts ? " · adapts to the speaker" : "");
  const names = new Intl.DisplayNames("en", { type: "language" });
  const options = model.languages.map(code => new Option(names.of(code), code));
  if (model.language) $("language").replaceChildren();
  $("language").append(...options.sort((a, b) => a.text.localeCompare(b.text)));
  $("language").value = model.language ?? "";
}

$("toggle").onclick = () => stop ? stop() : start();
$("clear").onclick = () => {
  $("captions").replaceChildren();
  countCaptions();
};
$("save").onclick = () => {
  const lines = [...$("captions").querySelectorAll("p")].map(line => `${line.textContent}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/plain" }));
  Object.assign(element("a", ""), { href, download: "captions.txt" }).click();
  URL.revokeObjectURL(href);
};
describeModel().catch(() => complain("The server did not answer. Reload the page."));
