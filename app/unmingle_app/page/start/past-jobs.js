// The list of past jobs.

import * as api from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { deleteButton } from "../job/delete.js";
import { jobAddress, jobFacts, jobName } from "../job/facts.js";
import { errorNotice } from "../notices.js";
import { STATUSES } from "../words.js";

const REFRESH_MS = 3000;

export function pastJobs(firstPage, signal) {
  const heading = h("h2", { tabindex: -1 }, "Past separations");
  const list = h("ul");
  const empty = h("p", { class: "empty" }, "Nothing yet. What you separate will be listed here.");
  const trouble = h("div", { class: "trouble" });
  const more = h("button", { onclick: () => api.jobs(cursor).then(add, complain) }, "Show older");
  const badges = new Map();
  let cursor;

  const complain = (problem) => trouble.replaceChildren(errorNotice(problem));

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
        h("span", { class: "fine" }, [moment(job.created_at), ...jobFacts(job)].join(" · ")),
      ),
      badges.get(job.id),
      deleteButton(job, onDeleted),
    );
    return element;
  }

  function add({ items, next_cursor }) {
    list.append(...items.filter(({ id }) => !badges.has(id)).map(row));
    trouble.replaceChildren();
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

  add(firstPage);
  setTimeout(refresh, REFRESH_MS);
  return h("section", { class: "past" }, heading, list, empty, trouble, more);
}
