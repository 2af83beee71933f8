// The page's addresses: `#/` for the first view, and `#/jobs/ID?t=12.5&solo=2` for a place in a job.

export function jobAddress(id, place = {}) {
  const query = Object.entries(place).filter(([, value]) => value);
  return `#/jobs/${id}${query.length ? "?" : ""}${query.map((pair) => pair.join("=")).join("&")}`;
}

export function readAddress() {
  const [, id, query] = location.hash.match(/^#\/jobs\/(\w+)(?:\?(.*))?$/) ?? [];
  return { id, place: Object.fromEntries(new URLSearchParams(query)) };
}
