// The panel in which a recording's speakers are renamed, swapped and merged.

import { byId, element, nameOf } from "./dom.js";
import { isComposing } from "./keys.js";

// `act` takes the name of a request, and its body.
export function showSpeakers(lines, act) {
  const speakers = new Map();
  for (const line of lines) {
    speakers.set(line.speaker, { ...line, count: (speakers.get(line.speaker)?.count ?? 0) + 1 });
  }
  const rows = [...speakers.values()].map(({ speaker, role, guessed, count }) => {
    const row = byId("speaker-row").content.firstElementChild.cloneNode(true);
    const part = (name) => row.querySelector(`.${name}`);
    const others = [...speakers.keys()].filter((other) => other !== speaker && other !== null);
    const other = () => others[part("other").selectedIndex];
    const rename = (name) => act("rename", { speaker, name, role: part("role").value });
    part("name").value = speaker ?? "";
    part("name").placeholder = nameOf(speaker);
    part("role").value = role ?? "";
    part("facts").textContent = guessed ? "role guessed" : `${count} line${count > 1 ? "s" : ""}`;
    part("other").append(...others.map((name) => element("option", {}, name)));
    part("rename").onclick = () => rename(part("name").value);
    part("swap").onclick = () => act("swap", { one: speaker, other: other() });
    part("merge").onclick = () => rename(other());
    for (const name of ["other", "swap", "merge"]) part(name).hidden = !others.length;
    for (const name of ["name", "role"]) {
      part(name).onkeydown = (event) => {
        if (event.key === "Enter" && !isComposing(event)) part("rename").click();
      };
    }
    return row;
  });
  byId("speaker-rows").replaceChildren(...rows);
}
