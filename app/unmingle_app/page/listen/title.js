// A lane's title. A talker's can be changed in place.

import { h, icon, setText } from "../dom.js";

const MAX_NAME = 100;

/** `rename` takes the new name, and resolves to whether it was kept. Without it the title is fixed. */
export function laneTitle(name, mix, rename) {
  const text = h("bdi");
  const heading = h("h2", {}, text);
  mix.addEventListener("change", () => setText(text, mix.title(name)));
  if (!rename) return heading;

  const button = h(
    "button",
    { class: "rename", title: "Rename", onclick: edit },
    text,
    icon("pencil"),
  );
  mix.addEventListener("change", () => (button.ariaLabel = `Rename ${mix.title(name)}`));
  heading.append(button);

  function edit() {
    let busy = false;
    const before = mix.talker(name) ?? "";
    async function finish(keep, refocus) {
      if (busy) return;
      busy = true;
      const typed = input.value.trim();
      if (keep && typed !== before && !(await rename(typed))) return (busy = false);
      input.replaceWith(heading);
      if (refocus) button.focus();
    }
    const input = h("input", {
      type: "text",
      value: before,
      maxlength: MAX_NAME,
      placeholder: `Source ${name}`,
      "aria-label": `Name of source ${name}`,
      onblur: () => finish(true, false),
      onkeydown: (event) => {
        if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
        event.preventDefault();
        finish(event.key === "Enter", true);
      },
    });
    heading.replaceWith(input);
    input.focus();
    input.select();
  }

  return heading;
}
