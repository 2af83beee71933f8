// The public HTTP API. No other module makes a request.

const API = new URL("../v1", import.meta.url).pathname; // The service may have a path prefix.
const JOBS = `${API}/separations`;
const SESSION = `${API}/session`;
const RECONNECT_MS = 1500;

/** A refusal, with the service's stable `code` and its `detail`. */
export class Problem extends Error {
  constructor({ code, detail = "" }) {
    super(detail);
    this.code = code;
    this.detail = detail;
  }
}

let askForKey = () => {};

export function whenUnauthorized(callback) {
  askForKey = callback;
}

/** A proxy's error page is no problem document, and counts as no answer. */
function refusal(body) {
  const problem = new Problem(body?.code ? body : { code: "unreachable" });
  if (problem.code === "unauthorized") askForKey();
  return problem;
}

function unreachable() {
  throw refusal(null);
}

async function request(url, options) {
  const reply = await fetch(url, options).catch(unreachable);
  if (!reply.ok) throw refusal(await reply.json().catch(() => null));
  return reply;
}

const json = async (url, options) => (await request(url, options)).json().catch(unreachable);

export const session = () => json(SESSION);
export const signOut = () => request(SESSION, { method: "DELETE" });
export const capabilities = () => json(`${API}/capabilities`);
export const jobs = (cursor) => json(`${JOBS}?limit=10${cursor ? `&cursor=${cursor}` : ""}`);
export const job = (id) => json(`${JOBS}/${id}`);
export const metrics = (id) => json(`${JOBS}/${id}/metrics`);
export const previews = (id) => json(`${JOBS}/${id}/previews`);
export const cancel = (id) => json(`${JOBS}/${id}/cancel`, { method: "POST" });
export const erase = (id) => request(`${JOBS}/${id}`, { method: "DELETE" });
export const archiveUrl = (id) => `${JOBS}/${id}/archive`;

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

/** A file's bytes from `start` to just before `stop`, or to its end. */
export async function bytes(url, start, stop, signal) {
  const options = { headers: { Range: `bytes=${start}-${stop - 1}` }, cache: "no-store", signal };
  return (await request(url, options)).arrayBuffer().catch(unreachable);
}

/** Exchange a key for the session's cookie. Resolves to whether the key is valid. */
export async function signIn(key) {
  if (!/^[!-~]+$/.test(key)) return false; // No header could hold it.
  const options = { method: "POST", headers: { Authorization: `Bearer ${key}` } };
  const reply = await fetch(SESSION, options).catch(unreachable);
  return reply.ok || (reply.status === 401 ? false : unreachable());
}

/** The form that separates the example, and scores it against its true images. */
export async function exampleForm() {
  const file = async (url, name) => new File([await (await request(url)).blob()], name);
  const [audio, ...references] = await Promise.all([
    file(`${API}/example`, "example.flac"),
    ...[1, 2, 3].map((n) => file(`${API}/example/sources/${n}`, `voice_${n}.flac`)),
  ]);
  const form = new FormData();
  form.append("audio", audio);
  form.append("sources", references.length);
  for (const reference of references) form.append("references", reference);
  return form;
}

/** Post a form. Resolves to the job, or to null if aborted. `fetch` can't report an upload. */
export function submit(form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return resolve(null);
    const post = new XMLHttpRequest();
    post.open("POST", JOBS);
    post.responseType = "json";
    post.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    post.onabort = () => resolve(null);
    post.onerror = post.onload = () =>
      post.status === 202 ? resolve(post.response) : reject(refusal(post.response));
    signal.addEventListener("abort", () => post.abort());
    post.send(form);
  });
}

/** Report a job's changes, through any outage, until it ends. Resolves to its last state. */
export async function follow(current, { onChange, onConnection, signal }) {
  const report = (latest) => {
    current = latest;
    onConnection(true);
    if (isUnfinished(current)) onChange(current);
  };
  while (isUnfinished(current) && !signal.aborted) {
    await stream(current.id, report, signal);
    if (!isUnfinished(current) || signal.aborted) break;
    try {
      report(await job(current.id)); // A stream doesn't say why it broke. This does.
    } catch (problem) {
      if (!["unreachable", "unavailable"].includes(problem.code)) throw problem;
      onConnection(false);
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
  return current;
}

function stream(id, onJob, signal) {
  return new Promise((resolve) => {
    const events = new EventSource(`${JOBS}/${id}/events`);
    const close = () => {
      events.close();
      resolve();
    };
    events.onmessage = ({ data }) => onJob(JSON.parse(data));
    events.onerror = close; // Also when it ends, as it does after the job's last state.
    signal.addEventListener("abort", close);
  });
}
