import { localTime } from "./times.js";

const SHORT_ID = 8;

/** Models that were trained alike share a name, so their time and the start of their id come too. */
export const titleOf = ({ id, name, created_at: created }) => `“${name}” (${localTime(created)}, ${id.slice(0, SHORT_ID)})`;
