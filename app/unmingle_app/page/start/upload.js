// Sending a form, with its progress shown and a way to stop it.

import * as api from "../api.js";
import { percent, size } from "../format.js";
import { progressPanel } from "../progress.js";

/** Resolves to the job, or to null if the upload was canceled. */
export async function upload(container, fields, limits, signal) {
  const files = [...fields.values()].filter((value) => value instanceof File);
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > limits.max_request_bytes) {
    // A browser that is refused while it is still sending may report only a broken connection.
    const detail = `It is ${size(bytes)}, and the limit is ${size(limits.max_request_bytes)}.`;
    throw new api.Problem({ code: "request_too_large", detail });
  }

  const canceling = new AbortController();
  const panel = progressPanel(() => canceling.abort());
  const report = (sent, total) =>
    sent < total
      ? panel.update("Uploading", sent / total, `${percent(sent / total)} of ${size(total)}`)
      : panel.update("Checking the recording", null, "Uploaded");
  const askBeforeLeaving = (event) => event.preventDefault();

  report(0, bytes);
  container.append(panel.element);
  panel.cancel.focus();
  addEventListener("beforeunload", askBeforeLeaving);
  try {
    return await api.submit(fields, report, AbortSignal.any([signal, canceling.signal]));
  } finally {
    removeEventListener("beforeunload", askBeforeLeaving);
    panel.element.remove();
  }
}
