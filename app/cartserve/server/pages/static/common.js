export const byId = (id) => document.getElementById(id);

/** Behind a proxy, every path has a prefix. */
export const address = (path) => document.documentElement.dataset.root + path;

/** Calls the JSON API, and throws an Error with the server's own words if it refuses. */
export async function api(path, options) {
  const response = await fetch(address(path), options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.detail ?? `The server answered ${response.status}.`);
  return body;
}

/** Strings among `children` become text, never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showProblem(id, error) {
  byId(id).hidden = !error;
  byId(id).textContent = error?.message ?? "";
}

export function offerDeletion(modelId) {
  byId("delete").addEventListener("click", async () => {
    if (!confirm("Delete this model for good?")) return;
    try {
      await api(`/models/${modelId}`, { method: "DELETE" });
      location.assign(address("/"));
    } catch (error) {
      showProblem("problem", error);
    }
  });
}
