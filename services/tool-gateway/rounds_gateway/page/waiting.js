// What waits for the user: agents' questions, and their writes to AO.

import { button, byId, el, post, request, show } from "./common.js";
import { send } from "./conversation.js";

export async function refreshWaiting() {
  const [{ questions }, { approvals }] = await Promise.all([request("/questions"), request("/approvals")]);
  const parent = byId("waiting");
  const old = new Map([...parent.children].map((card) => [card.dataset.id, card]));
  const kept = (make) => (item) => {
    const card = old.get(item.id) ?? make(item);
    card.dataset.id = item.id;
    return card;
  };
  show(parent, [questions, approvals], () => [...questions.map(kept(question)), ...approvals.map(kept(approval))]);
}

function question({ id, agent, text }) {
  const answer = el("input", { type: "text", required: true, ariaLabel: `Answer for ${agent}` });
  const onsubmit = (event) => {
    event.preventDefault();
    send(answer.value, id);
    event.target.remove();
  };
  return el(
    "form", { className: "card", onsubmit },
    el("h3", {}, `${agent} is waiting for your answer`),
    el("p", {}, text),
    el("p", { className: "row" }, answer, el("button", { className: "primary" }, "Answer")),
  );
}

/** Spells out whatever is not plain ASCII, which could hide or reorder what is being approved. */
const visible = (text) => text.replace(/[^\n -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

function approval({ id, agent, network, kind, processId, tags, data }) {
  const decide = (approve) => async (event) => {
    event.target.disabled = true;
    await post(`/approvals/${id}`, { approve }).finally(refreshWaiting);
  };
  return el(
    "div", { className: "card" },
    el("h3", {}, `${agent} asks to write to AO (${network}). This is public and permanent.`),
    el("pre", {}, visible(JSON.stringify({ kind, processId, tags, data }, null, 2))),
    el("p", { className: "row" }, button("Approve", decide(true)), button("Refuse", decide(false))),
  );
}
