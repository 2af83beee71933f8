// Shows the view that the address names, or asks for a key first.

import { readAddress } from "./address.js";
import * as api from "./api.js";
import { h } from "./dom.js";
import { jobView } from "./job/view.js";
import { deadEnd } from "./notices.js";
import { signInView } from "./sign-in.js";
import { forgetDraft, startView } from "./start/view.js";

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let visit = new AbortController();
let owner = null;
let signedIn = false;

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

/** The session, or null if there is none. A change of owner clears what the last one chose. */
async function currentSession() {
  const session = await api.session().catch((problem) => {
    if (problem.code !== "unauthorized") throw problem;
  });
  signOut.hidden = !session?.keys;
  if (!session) return null;
  signOut.replaceChildren("Sign out ", h("bdi", {}, session.owner));
  if (session.owner !== owner) forgetDraft();
  api.actFor((owner = session.owner));
  return session;
}

async function route() {
  const stage = nextStage();
  const { id, place } = readAddress();
  try {
    signedIn = Boolean(await currentSession());
    if (!signedIn) return signInView(stage, route);
    await (id ? jobView(stage, id, place) : startView(stage));
  } catch (problem) {
    if (stage.signal.aborted) return;
    if (!(problem instanceof api.Problem)) throw problem;
    stage.show("Problem", deadEnd(problem, route));
  }
}

/** All tabs share one cookie, so another may have changed who is signed in. */
async function followSession() {
  const before = owner;
  const session = await currentSession().catch(() => undefined); // An outage changes nothing.
  if (session !== undefined && (Boolean(session) !== signedIn || owner !== before)) route();
}

api.news.addEventListener("session", followSession);
api.news.addEventListener("gone", ({ detail: id }) => {
  if (id === readAddress().id) nextStage().show("Deleted", deadEnd({ code: "job_not_found" }));
});
document.addEventListener("visibilitychange", () => document.hidden || followSession());
// A download that is refused tells the page nothing.
main.addEventListener("click", ({ target }) => target.closest("a[download]") && followSession());
signOut.addEventListener("click", () => {
  forgetDraft();
  api.signOut().then(route, route);
});
addEventListener("hashchange", route);
route();
