// Sending a form, with its progress shown and a way to stop it. In other views it goes on in a bar.

import { jobAddress } from "../address.js";
import * as api from "../api.js";
import { h, iconButton } from "../dom.js";
import { percent, size } from "../format.js";
import { jobName } from "../job/facts.js";
import { openJob } from "../job/view.js";
import { progressPanel } from "../progress.js";

const KEPT = "The recording had already arrived, and couldn't be withdrawn.";

const bar = document.querySelector("#upload");

function inBar(...content) {
  bar.replaceChildren(...content);
  bar.hidden = !content.length;
}

function announce(text, href, label) {
  const link = h("a", { class: "button", href, onclick: () => inBar() }, label);
  inBar(
    h("p", { role: "status" }, text),
    link,
    iconButton("close", "Dismiss", () => inBar()),
  );
}

export class Uploader {
  #home;
  #limits;
  #onBusy;
  #atHome = false;
  #panel = null;
  #canceling = null;

  /** `home` shows the progress while it is on the page. `onBusy` is told when one starts and ends. */
  constructor(home, limits, onBusy) {
    this.#home = home;
    this.#limits = limits;
    this.#onBusy = onBusy;
  }

  shownUntil(signal) {
    this.#place(true);
    signal.addEventListener("abort", () => this.#place(false));
  }

  dismiss() {
    this.#canceling?.abort();
    inBar();
  }

  /** Resolves to whether a job was made. If it is canceled, that is at once. */
  async send(fields, manner) {
    if (this.#panel) return false;
    const files = [...fields.values()].filter((value) => value instanceof File);
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    if (bytes > this.#limits.max_request_bytes) {
      // A browser that is refused while it is still sending may report only a broken connection.
      const detail = `It is ${size(bytes)}, and the limit is ${size(this.#limits.max_request_bytes)}.`;
      throw new api.Problem({ code: "request_too_large", detail });
    }
    const job = await this.#withPanel(fields, bytes).catch((problem) => {
      if (!this.#atHome) announce("The upload didn't go through.", "#/", "See why");
      throw problem;
    });
    if (job && this.#atHome) openJob(job.id, manner);
    else if (job)
      announce([h("bdi", {}, jobName(job)), " is uploaded."], jobAddress(job.id), "Open it");
    return Boolean(job);
  }

  async #withPanel(fields, bytes) {
    const opener = document.activeElement;
    const canceling = (this.#canceling = new AbortController());
    const panel = (this.#panel = progressPanel(() => canceling.abort()));
    const name = jobName({ files: fields.getAll("audio").map((file) => file.name) });
    const report = (sent, total) =>
      sent < total
        ? panel.update(`Uploading ${name}`, sent / total, `${percent(sent / total)} of ${size(total)}`)
        : panel.update("Checking the recording", null, "Uploaded");
    report(0, bytes);
    this.#onBusy(true);
    this.#place(this.#atHome);
    panel.cancel.focus();

    const holding = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: holding.signal });
    const sent = api.submit(fields, report, canceling.signal).finally(() => holding.abort());
    const canceled = new Promise((resolve) => (canceling.signal.onabort = () => resolve(null)));
    sent.catch(({ job }) => job && announce(KEPT, jobAddress(job.id), "Open it"));
    try {
      return await Promise.race([sent, canceled]);
    } finally {
      panel.element.remove();
      this.#panel = null;
      inBar();
      this.#onBusy(false);
      if (this.#atHome) opener.focus();
    }
  }

  #place(atHome) {
    this.#atHome = atHome;
    if (atHome) inBar();
    if (this.#panel && atHome) this.#home.append(this.#panel.element);
    else if (this.#panel) inBar(this.#panel.element);
  }
}
