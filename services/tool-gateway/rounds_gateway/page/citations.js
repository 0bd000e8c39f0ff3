// Markdown with its citations' verdicts, and the source behind a citation.

import { byId, el, open, post, quiet, request } from "./common.js";

const VERDICTS = {
  quoted: ["quoted", "These words stand in the source."],
  consistent: ["no conflict", "No conflict with the source was found. That is not proof."],
  mismatch: ["⚠ does not match"],
  retracted: ["⚠ retracted"],
  unknown_source: ["⚠ unknown source"],
};

/** Plain text at first, and for good if Rounds cannot be reached. */
export function rendered(text) {
  const element = el("div", { className: "text draft" }, text);
  const draw = ({ html, claims }) => {
    // The gateway's renderer escapes all HTML, and makes no links or images.
    Object.assign(element, { className: "text", innerHTML: html });
    for (const cite of element.querySelectorAll(".cite")) label(cite, claims[cite.dataset.claim]);
  };
  post("/render", { text }).then(draw, () => {});
  return element;
}

function label(cite, claim) {
  const [word, meaning] = VERDICTS[claim?.verdict] ?? [];
  if (word) cite.append(` · ${word}`);
  cite.classList.toggle("failed", Boolean(word && !meaning));
  cite.onclick = () => showSource(cite.dataset.id, claim);
}

export async function showSource(id, claim) {
  const [word, meaning] = VERDICTS[claim?.verdict] ?? [];
  const verdict = word && el("p", { className: meaning ? "" : "failure" }, meaning ?? `${word}: ${claim.reason}`);
  const record = await request(`/source?${new URLSearchParams({ id })}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!record) return open(byId("source"), id, verdict, el("p", {}, "Never retrieved or imported here."));
  const facts = [record.id, record.journal, record.year, record.design, record.preprint && "preprint"];
  const link = record.url?.startsWith("https://") &&
    el("a", { href: record.url, target: "_blank", rel: "noreferrer" }, "Open at the source");
  open(
    byId("source"),
    (record.retracted ? "RETRACTED: " : "") + record.title,
    el("p", { className: "row" }, quiet(facts.filter(Boolean).join(" · ")), link),
    verdict,
    el("p", { className: "abstract" }, marked(record.abstract, claim?.evidence)),
  );
  byId("source").querySelector("mark")?.scrollIntoView({ block: "center" });
}

function marked(text, evidence) {
  const words = (evidence ?? "").match(/[\p{L}\p{N}]+/gu);
  const found = words && new RegExp(words.join("[^\\p{L}\\p{N}]+"), "iu").exec(text);
  if (!found) return [text];
  const end = found.index + found[0].length;
  return [text.slice(0, found.index), el("mark", {}, found[0]), text.slice(end)];
}
