// Requests, and making elements. Strings always become text, never markup.

export const options = new URLSearchParams(location.search);
export const workspace = options.get("workspace") || "default";
export const base = `agents/interaction/${encodeURIComponent(workspace)}`;
export const byId = (id) => document.getElementById(id);

export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const quiet = (...children) => el("span", { className: "quiet" }, ...children);
export const button = (label, onclick, className = "") =>
  el("button", { type: "button", onclick, className }, label);

/** The key stays in this tab, and goes in a header: a cookie would go to other ports too. */
export async function call(path, init = {}) {
  const key = sessionStorage.getItem("key");
  const headers = { ...init.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const reply = await fetch(base + path, { ...init, headers });
  if ([401, 403].includes(reply.status)) askForKey((await refusalIn(reply)) ?? {});
  return reply;
}

/** Nothing, if the reply is a proxy's. */
export const refusalIn = (reply) => reply.clone().json().then((body) => body.error, () => undefined);

function askForKey(error) {
  if (!["unauthorized", "forbidden"].includes(error.code) || byId("access").open) return;
  const wasWrong = error.code === "unauthorized" && sessionStorage.getItem("key");
  byId("refusal").textContent =
    error.code === "forbidden" ? error.message : wasWrong ? "This key is not known." : "";
  byId("key").value = wasWrong ? "" : (sessionStorage.getItem("key") ?? "");
  byId("access").showModal();
}

/** Throws an error with a `status` if Rounds refused, and without one if it was not reached. */
export async function request(path, init) {
  const reply = await call(path, init);
  const isJson = reply.headers.get("Content-Type")?.includes("json");
  const body = await (isJson ? reply.json() : reply.text());
  // A failed turn is an answer, though its status is 502.
  if (reply.ok || body.status) return body;
  const { message = reply.statusText, code } = body.error ?? {};
  throw Object.assign(new Error(message), { status: reply.status, code });
}

/** The frames of an event stream. EventSource cannot send a key. */
export async function* frames(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const whole = (rest + read.value).split("\n\n");
    rest = whole.pop();
    for (const frame of whole) yield Object.fromEntries(frame.split("\n").map((line) => line.split(/: (.*)/s)));
  }
}

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json", Prefer: "respond-async" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export function open(dialog, title, ...children) {
  const top = el("div", { className: "row" }, el("h2", {}, title), button("Close", () => dialog.close()));
  dialog.replaceChildren(top, ...children.filter(Boolean));
  if (!dialog.open) dialog.showModal();
}

/** Redraws only if the data has changed, so that focus and half-typed text survive a refresh. */
export function show(parent, data, draw) {
  const drawn = JSON.stringify(data);
  if (parent.drawn !== drawn) parent.replaceChildren(...draw());
  parent.drawn = drawn;
}

let hiding;
export function complain(error) {
  Object.assign(byId("trouble"), { hidden: false, textContent: error.message });
  clearTimeout(hiding);
  hiding = setTimeout(() => (byId("trouble").hidden = true), 8000);
}
