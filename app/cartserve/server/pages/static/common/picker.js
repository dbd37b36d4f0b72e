import { Problem } from "./api.js";
import { byId, fill } from "./dom.js";

/** The input is emptied each time, or choosing the same file again would tell us nothing. */
export function onPicked(handle) {
  const input = byId("file");
  const take = () => {
    const [file] = input.files;
    if (!file) return;
    input.value = "";
    handle(file);
  };
  input.addEventListener("change", take);
  take();
}

export function showPicked(file) {
  if (file) fill(byId("file-name"), file.name).className = "";
}

/** Chromium refuses to read a file that has changed since it was chosen. In Firefox, its size is off. */
export async function isStale(file) {
  let size = 0;
  const counter = new WritableStream({ write: (bytes) => { size += bytes.length; } });
  return file.stream().pipeTo(counter).then(() => size !== file.size, () => true);
}

export async function checkFile(file) {
  if (!file) throw new Problem("Choose a table first.");
  if (await isStale(file)) {
    throw new Problem(`${file.name} has changed since you chose it. Choose it again.`);
  }
}
