// The conversation is the event feed, plus this browser's messages that have no outcome yet.

import { rendered } from "./citations.js";
import { button, byId, complain, el, post, quiet, workspace } from "./common.js";

const RETRY_MS = 2000;
const KEPT = `rounds/${workspace}/`;
const turns = new Map();

/** A turn's place: its request, what was said meanwhile, and its progress until it ends. */
function place(id) {
  if (!turns.has(id)) {
    const parts = { asked: el("div"), said: el("div"), progress: el("div") };
    byId("log").append(el("article", {}, ...Object.values(parts)));
    turns.set(id, parts);
  }
  return turns.get(id);
}

function ask(id, text) {
  place(id).asked.replaceChildren(el("p", { className: "said user" }, text));
}

function working(id) {
  const turn = place(id);
  if (!turn.step && !turn.ended) {
    turn.step = quiet("Working…");
    turn.draft = el("p", { className: "draft" });
    const stop = button("Stop", () => post(`/turns/${encodeURIComponent(id)}/cancel`));
    turn.progress.append(turn.draft, el("p", { className: "row" }, stop, turn.step));
  }
  return turn;
}

function end(id) {
  localStorage.removeItem(KEPT + id);
  place(id).ended = true;
  place(id).progress.replaceChildren();
}

function bubble(event, who) {
  const className = `said ${event.kind} ${event.priority} ${event.status ?? ""}`;
  const urgent = event.priority === "high" && el("strong", { className: "alarm" }, "Important. ");
  return el("div", { className }, quiet(urgent, who), rendered(event.text));
}

export const handlers = {
  step(event) {
    if (!turns.has(event.turn) || place(event.turn).ended) return;
    const turn = working(event.turn);
    turn.step.textContent = event.text;
    turn.draft.textContent = "";
  },
  delta(event) {
    if (event.agent === "interaction" && turns.has(event.turn)) place(event.turn).draft?.append(event.text);
  },
  message: (event) => place(event.turn).said.append(bubble(event, event.agent)),
  question(event) {
    place(event.turn).question = event.text;
    place(event.turn).said.append(bubble(event, `${event.agent} asks`));
  },
  relay: (event) => byId("log").append(bubble(event, `${event.agent} reports`)),
  turn(event) {
    if (event.channel === "background") return;
    if (event.request) ask(event.turn, event.request);
    end(event.turn);
    const who = event.agent === "interaction" ? "Rounds" : event.agent;
    if (event.text !== place(event.turn).question) place(event.turn).said.append(bubble(event, who));
  },
};

/** Kept until its turn ends, and sent again after a reload or an outage. The id makes that safe. */
export function send(message, reply_to = null) {
  const id = `web-${Date.now()}-${crypto.getRandomValues(new Uint32Array(1))[0]}`;
  const body = { id, message, reply_to, channel: "web" };
  localStorage.setItem(KEPT + id, JSON.stringify(body));
  deliver(body);
}

export function resume() {
  for (const key of Object.keys(localStorage).sort()) {
    if (key.startsWith(KEPT)) deliver(JSON.parse(localStorage.getItem(key)));
  }
}

async function deliver(body) {
  if (turns.get(body.id)?.ended) return;
  ask(body.id, body.message);
  working(body.id);
  try {
    // If it ended while no page was open, its event may be older than those shown.
    if ((await post("/message", body)).status !== "working") end(body.id);
  } catch (error) {
    const isLimited = error.code === "rate_limited";
    if (isLimited) complain(error);
    if (isLimited || !error.status || [401, 503].includes(error.status)) return setTimeout(deliver, RETRY_MS, body);
    end(body.id);
    place(body.id).asked.replaceChildren();
    byId("text").value ||= body.message;
    complain(error);
  }
}
