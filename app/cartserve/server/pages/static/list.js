import { offerDeletion } from "./common/deletion.js";
import { all, byId } from "./common/dom.js";
import { score } from "./common/numbers.js";
import { showLocalTimes } from "./common/times.js";

showLocalTimes();
offerDeletion(() => location.reload());
for (const data of all("data")) data.textContent = score(Number(data.value));
byId("search")?.elements.status.addEventListener("change", (event) => event.target.form.submit());
