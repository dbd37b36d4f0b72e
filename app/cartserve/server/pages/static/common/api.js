/** Behind a proxy, every path has a prefix. */
export const address = (path) => document.documentElement.dataset.root + path;

/** A failure in words. `field` names the form's control that can mend it, and `row` and `column` a cell. */
export class Problem extends Error {
  constructor(message, { status, field, row, column } = {}) {
    super(message);
    Object.assign(this, { status, field, row, column });
  }
}

export async function request(path, options = {}) {
  const headers = { Accept: "application/json", ...options.headers };
  const response = await fetch(address(path), { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Problem("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { status } = response;
  const { detail, field, row, column } = await response.json().catch(() => ({}));
  if (status === 401) throw new Problem("You are no longer signed in.", { status });
  throw new Problem(detail ?? `The server answered ${status}.`, { status, field, row, column });
}

export const api = async (path, options) => (await request(path, options)).json();

export const send = (method, path, body, signal) =>
  api(path, { method, signal, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** Fields that are no text go as JSON, and those without a value stay behind. */
export function formWith(file, fields) {
  const body = new FormData();
  body.set("file", file);
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined || value === "") continue;
    body.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  return body;
}

/** The page stays where it is. */
export function save(blob, fileName) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
