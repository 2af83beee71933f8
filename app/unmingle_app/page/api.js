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

const otherTabs = new BroadcastChannel(API);
let owner = null;

/**
 * What any reply, or another tab, shows to have changed: `session` if it ended or is someone
 * else's, and `gone` with the id of a job that is no more as its `detail`.
 */
export const news = new EventTarget();

const tell = (type, detail) => news.dispatchEvent(new CustomEvent(type, { detail }));
otherTabs.onmessage = ({ data }) => tell(data.type, data.detail);

/** The service refuses what is asked for one owner with another's cookie. */
export function actFor(name) {
  owner = name;
}

const ownerHeader = () => (owner ? { "Unmingle-Owner": owner } : {});

/** A proxy's error page is no problem document, and counts as no answer. */
function refusal(body, url = "") {
  const problem = new Problem(body?.code ? body : { code: "unreachable" });
  if (["unauthorized", "wrong_owner"].includes(problem.code)) {
    problem.detail = ""; // It speaks of headers.
    if (url !== SESSION) tell("session");
  }
  if (problem.code === "job_not_found") tell("gone", url.slice(JOBS.length).split("/")[1]);
  return problem;
}

function unreachable() {
  throw refusal(null);
}

async function request(url, options = {}) {
  const headers = { ...(url !== SESSION && ownerHeader()), ...options.headers };
  const reply = await fetch(url, { ...options, headers }).catch(unreachable);
  if (!reply.ok) throw refusal(await reply.json().catch(() => null), url);
  return reply;
}

const json = async (url, options) => (await request(url, options)).json().catch(unreachable);
const sending = (method, body) => ({
  method,
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

export const session = () => json(SESSION);
export const capabilities = () => json(`${API}/capabilities`);
export const jobs = (cursor) => json(`${JOBS}?limit=10${cursor ? `&cursor=${cursor}` : ""}`);
export const job = (id) => json(`${JOBS}/${id}`);
export const metrics = (id) => json(`${JOBS}/${id}/metrics`);
export const previews = (id) => json(`${JOBS}/${id}/previews`);
export const cancel = (id) => json(`${JOBS}/${id}/cancel`, { method: "POST" });
export const rename = (id, names) => json(`${JOBS}/${id}`, sending("PATCH", { names }));
export const rerun = (id, options) => json(`${JOBS}/${id}/rerun`, sending("POST", options));
export const archiveUrl = (id) => `${JOBS}/${id}/archive`;

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

export async function erase(id) {
  await request(`${JOBS}/${id}`, { method: "DELETE" });
  otherTabs.postMessage({ type: "gone", detail: id });
}

export const file = async (url, signal) =>
  (await request(url, { signal })).blob().catch(unreachable);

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
  if (reply.ok) otherTabs.postMessage({ type: "session" });
  return reply.ok || (reply.status === 401 ? false : unreachable());
}

export async function signOut() {
  await request(SESSION, { method: "DELETE" });
  otherTabs.postMessage({ type: "session" });
}

export const exampleFile = async () => new File([await file(`${API}/example`)], "example.flac");

/**
 * Post a form. Resolves to the job, or to null if it was withdrawn. `fetch` can't report an upload.
 * Once all of it is sent, the service makes a job whatever becomes of the request. That is erased,
 * or else the problem has the `job`.
 */
export function submit(form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const post = new XMLHttpRequest();
    const abort = () => post.abort();
    post.open("POST", JOBS);
    for (const header of Object.entries(ownerHeader())) post.setRequestHeader(...header);
    post.responseType = "json";
    post.upload.onprogress = ({ loaded, total }) => {
      if (loaded === total) signal.removeEventListener("abort", abort);
      onProgress(loaded, total);
    };
    post.onabort = () => resolve(null);
    post.onerror = post.onload = () => {
      const job = post.status === 202 && post.response;
      if (signal.aborted) resolve(job ? withdraw(job) : null);
      else if (job) resolve(job);
      else reject(refusal(post.response));
    };
    signal.addEventListener("abort", abort);
    post.send(form);
  });
}

async function withdraw(job) {
  await erase(job.id).catch((problem) => Promise.reject(Object.assign(problem, { job })));
  return null;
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
