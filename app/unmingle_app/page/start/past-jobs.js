// The list of past jobs.

import { jobAddress } from "../address.js";
import * as api from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { deleteButton } from "../job/delete.js";
import { jobFacts, jobName } from "../job/facts.js";
import { troubleSpot } from "../notices.js";
import { STATUSES } from "../words.js";

const REFRESH_MS = 3000;

export function pastJobs(firstPage, signal) {
  const heading = h("h2", { tabindex: -1 }, "Past separations");
  const list = h("ul");
  const empty = h("p", { class: "empty" }, "Nothing yet. What you separate will be listed here.");
  const trouble = troubleSpot();
  const more = h(
    "button",
    { onclick: () => api.jobs(cursor).then(add, trouble.show) },
    "Show older",
  );
  const badges = new Map();
  let cursor;

  function showStatus({ id, status }) {
    const badge = badges.get(id);
    if (!badge) return;
    badge.textContent = STATUSES[status];
    badge.dataset.status = status;
  }

  function row(job) {
    badges.set(job.id, h("span", { class: "badge" }));
    showStatus(job);
    const onDeleted = () => {
      element.remove();
      badges.delete(job.id);
      empty.hidden = Boolean(badges.size || cursor);
      heading.focus();
    };
    const element = h(
      "li",
      {},
      h(
        "a",
        { href: jobAddress(job.id) },
        h("bdi", {}, jobName(job)),
        h("span", { class: "fine" }, `${moment(job.created_at)} · ${jobFacts(job)}`),
      ),
      badges.get(job.id),
      deleteButton(job, onDeleted),
    );
    return element;
  }

  function add({ items, next_cursor }) {
    list.append(...items.filter(({ id }) => !badges.has(id)).map(row));
    trouble.clear();
    cursor = next_cursor;
    more.hidden = !cursor;
    empty.hidden = badges.size > 0;
  }

  function refresh() {
    if (signal.aborted) return;
    setTimeout(refresh, REFRESH_MS);
    for (const [id, badge] of badges) {
      // If this fails, the next round asks again.
      if (api.isUnfinished(badge.dataset)) api.job(id).then(showStatus, () => {});
    }
  }

  const onGone = ({ detail: id }) => showStatus({ id, status: "gone" });
  api.news.addEventListener("gone", onGone, { signal });
  add(firstPage);
  setTimeout(refresh, REFRESH_MS);
  return h("section", { class: "past" }, heading, list, empty, trouble.element, more);
}
