// While Chinese is being composed, Enter, Esc and the arrows belong to the input method.
// Safari ends the composition before the key that ended it arrives, but gives it code 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// `actions` go by names such as "Alt+L". One that returns false leaves the key to the browser.
export function listenForKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (isComposing(event) || event.defaultPrevented) return;
    // With Option, a Mac types a symbol, and other scripts have other letters: take the key's place.
    const isPlain = /^([a-z0-9]|..+)$/i.test(event.key) && event.key !== "Dead";
    const key = isPlain ? event.key : event.code.replace(/^(Key|Digit)/, "");
    const held = [(event.ctrlKey || event.metaKey) && "Ctrl", event.altKey && "Alt"];
    const name = [...held, key.length === 1 ? key.toUpperCase() : key].filter(Boolean).join("+");
    if (!Object.hasOwn(actions, name)) return;
    // A key that is held down must not confirm what nobody has heard.
    const isIgnored = event.repeat && !name.includes("Arrow");
    if (isIgnored || actions[name](event) !== false) event.preventDefault();
  });
}
