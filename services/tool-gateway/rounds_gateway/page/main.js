// Connects the page's parts to each other and to the event stream.

import { byId, call, complain, frames, options, refusalIn, workspace } from "./common.js";
import { handlers, resume, send } from "./conversation.js";
import { importFiles, refreshAgents, refreshLibrary } from "./side.js";
import { refreshWaiting } from "./waiting.js";

const SHOWN = Number(options.get("last")) || 100;
const RECONNECT_MS = 2000;
let cursor = null;

// A busy workspace must not use up the key's rate limit, which a team may share.
const QUICK_REFRESHES_A_MINUTE = 10;
let refreshing;
let recent = 0;
function refresh() {
  // One round of requests for a burst of events. An outage shows as a lost connection.
  refreshing ??= setTimeout(async () => {
    refreshing = null;
    recent += 1;
    setTimeout(() => (recent -= 1), 60_000);
    const outcomes = await Promise.allSettled([refreshWaiting(), refreshAgents()]);
    if (outcomes.some(({ reason }) => reason?.code === "rate_limited")) refresh();
  }, recent < QUICK_REFRESHES_A_MINUTE ? 300 : 3000);
}

/** Until the stream ends. Gives the reason, if it is refused. */
async function hear() {
  const reply = await call(`/events?${cursor === null ? `last=${SHOWN}` : `after=${cursor}`}`);
  if (!reply.ok) return refusalIn(reply);
  byId("connection").textContent = "";
  // After the events that were missed, so that the conversation keeps its order.
  setTimeout(resume, 300);
  refresh();
  for await (const { event: kind, data, id } of frames(reply)) {
    if (kind && cursor === null && id > 1) byId("earlier").hidden = false;
    cursor = id ?? cursor;
    if (data) handlers[kind]?.(JSON.parse(data));
    if (data && kind !== "delta") refresh();
  }
}

async function listen() {
  const refusal = byId("access").open ? null : await hear().catch(console.warn);
  const why = refusal?.code === "rate_limited" ? refusal.message : "Not connected. Trying again…";
  byId("connection").textContent = byId("access").open ? "" : why;
  setTimeout(listen, RECONNECT_MS);
}

function followTheEnd() {
  const scroller = byId("scroller");
  let height = 0;
  const sizes = new ResizeObserver(() => {
    if (scroller.scrollTop + scroller.clientHeight >= height - 120) scroller.scrollTop = scroller.scrollHeight;
    height = scroller.scrollHeight;
  });
  for (const id of ["log", "waiting"]) sizes.observe(byId(id));
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  if (byId("text").value.trim()) send(byId("text").value);
  byId("text").value = "";
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
};
byId("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
for (const example of document.querySelectorAll(".examples button")) {
  example.onclick = () => Object.assign(byId("text"), { value: example.textContent }).focus();
}
byId("toggle").onclick = ({ target }) => (target.ariaExpanded = String(target.ariaExpanded !== "true"));
byId("search").onsubmit = (event) => {
  event.preventDefault();
  refreshLibrary();
};
byId("files").onchange = ({ target }) => {
  importFiles([...target.files]);
  target.value = "";
};
// Anywhere on the page, or the browser would leave it to show the file.
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (kind === "drop") importFiles([...event.dataTransfer.files]);
  });
}
addEventListener("unhandledrejection", (event) =>
  byId("access").open ? event.preventDefault() : complain(event.reason),
);
byId("access").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", byId("key").value.trim());
  location.search = new URLSearchParams({ workspace: byId("wanted").value.trim() });
};
byId("wanted").value = workspace;

byId("workspace").textContent = workspace === "default" ? "" : workspace;
byId("earlier").href = `?${new URLSearchParams({ workspace, last: SHOWN * 4 })}`;
followTheEnd();
listen();
refreshLibrary();
