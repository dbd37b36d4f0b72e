import { request } from "./api.js";
import { byId } from "./dom.js";

const lastSeen = new Map();

/** Takes one part of the page anew from the server, and tells whether it had changed. */
export async function refreshPart(id, path, signal) {
  const html = await (await request(path, { signal })).text();
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById(id);
  if (fresh.innerHTML === lastSeen.get(id)) return false;
  lastSeen.set(id, fresh.innerHTML);
  byId(id).replaceChildren(...fresh.childNodes);
  return true;
}
