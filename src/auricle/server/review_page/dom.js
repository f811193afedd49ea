export const byId = (id) => document.getElementById(id);

// Children that are strings become text, and never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function clock(seconds) {
  const time = new Date(seconds * 1000).toISOString().slice(11, 19);
  return time.replace(/^00:0?|^0/, "");
}

export const nameOf = (speaker) => speaker ?? "No name";
