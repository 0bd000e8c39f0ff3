// Agents with their reports and watches, and the library.

import { rendered, showSource } from "./citations.js";
import { button, byId, el, open, quiet, request, show } from "./common.js";

const when = (time) => (time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "never");
const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

let known = new Map();

/** An agent's files change only as its history grows, so most need no request. */
async function withFiles(agent) {
  const stamp = JSON.stringify(agent);
  return [stamp, known.get(stamp) ?? { ...agent, ...(await request(`/agents/${agent.id}/files`)) }];
}

export async function refreshAgents() {
  const [listed, { watches }] = await Promise.all([request("/agents"), request("/watches")]);
  known = new Map(await Promise.all(listed.agents.map(withFiles)));
  const agents = [...known.values()];
  show(byId("agents"), [agents, watches], () =>
    agents.length ? agents.map((agent) => card(agent, watches)) : [quiet("One is made for each topic that you ask about.")]);
}

function card(agent, watches) {
  return el(
    "section", { className: "card" },
    el("h3", {}, agent.name.replaceAll("_", " ")),
    quiet(agent.turn ? "Working" : "Idle", agent.tokens && ` · ${count(agent.tokens, "token")}`),
    agent.files.map((file) => button(file.path, () => showReport(agent.id, file, file.version), "link")),
    watches.filter((watch) => watch.agent === agent.id).map((watch) => el(
      "p", {},
      (watch.failures || watch.overdue) && el("span", { className: "alarm" }, watch.failures ? "⚠ Failing. " : "⚠ Overdue. "),
      `Watching ${watch.query}. `,
      quiet(`Last success: ${when(watch.last_success)}. Next: ${when(watch.next_run)}.`),
    )),
  );
}

async function showReport(agent, file, version) {
  const path = file.path.split("/").map(encodeURIComponent).join("/");
  const read = (number) => (number ? request(`/agents/${agent}/files/${path}?version=${number}`) : "");
  const [text, before] = await Promise.all([read(version), read(version - 1)]);
  const versions = el(
    "select", { ariaLabel: "Version", onchange: () => showReport(agent, file, Number(versions.value)) },
    Array.from({ length: file.version }, (_, index) => new Option(`Version ${index + 1}`, index + 1)),
  );
  versions.value = version;
  const download = button("Download", () => save(`/agents/${agent}/export?format=html&path=${path}`, `${agent}.html`));
  const changed = version > 1 && el("details", {}, el("summary", {}, "What changed"), changes(before, text));
  open(byId("report"), file.path, el("p", { className: "row" }, versions, download), changed, rendered(text));
}

async function save(path, name) {
  const href = URL.createObjectURL(new Blob([await request(path)], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The lines that only one of the two has. */
function changes(before, after) {
  const [was, is] = [before, after].map((text) => new Set(text.split("\n").filter((line) => line.trim())));
  const only = (lines, others, tag, word) =>
    [...lines].filter((line) => !others.has(line)).map((line) => el(tag, {}, `${word}: ${line}`));
  return [...only(was, is, "del", "Removed"), ...only(is, was, "ins", "Added")];
}

export async function refreshLibrary() {
  const { total, records } = await request(`/library?${new URLSearchParams({ q: byId("query").value, limit: 8 })}`);
  const links = records.map((record) => button(record.title, () => showSource(record.id), "link"));
  byId("records").replaceChildren(quiet(count(total, "record")), ...links);
}

export async function importFiles(files) {
  for (const file of files) {
    const line = el("p", {}, `Importing ${file.name}…`);
    byId("imports").append(line);
    try {
      const name = new URLSearchParams({ filename: file.name });
      const { added, duplicates, skipped } = await request(`/library?${name}`, { method: "POST", body: file });
      line.replaceChildren(
        `${file.name}: ${added} added, ${count(duplicates, "duplicate")}, ${skipped.length} skipped. `,
        quiet(skipped.slice(0, 5).map(({ where, reason }) => `Skipped ${where}: ${reason}. `)),
      );
    } catch (error) {
      Object.assign(line, { className: "alarm", textContent: error.message });
    }
  }
  await refreshLibrary();
}
