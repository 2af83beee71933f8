// Shows the view that the address names, or asks for a key first.

import * as api from "./api.js";
import { h } from "./dom.js";
import { jobView } from "./job/view.js";
import { deadEnd } from "./notices.js";
import { signInView } from "./sign-in.js";
import { startView } from "./start/view.js";

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let visit = new AbortController();

/** End the last view. Whatever a view starts, it stops when its signal aborts. */
function nextStage() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const show = (title, ...content) => {
    if (signal.aborted) return;
    document.title = title ? `${title} · unmingle` : "unmingle";
    main.replaceChildren(h("div", { class: "view" }, content));
    const heading = main.querySelector("h1");
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  return { signal, show };
}

async function route() {
  const stage = nextStage();
  const id = location.hash.match(/^#\/jobs\/(\w+)$/)?.[1];
  try {
    const session = await api.session();
    signOut.hidden = !session.keys;
    signOut.textContent = `Sign out ${session.owner}`;
    await (id ? jobView(stage, id) : startView(stage));
  } catch (problem) {
    if (stage.signal.aborted) return;
    if (!(problem instanceof api.Problem)) throw problem;
    stage.show("Problem", deadEnd(problem, route));
  }
}

api.whenUnauthorized(() => {
  signOut.hidden = true;
  signInView(nextStage(), route);
});
signOut.addEventListener("click", () => api.signOut().finally(route));
addEventListener("hashchange", route);
route();
