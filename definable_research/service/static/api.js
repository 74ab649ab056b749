import { $ } from "./dom.js";

class Refusal extends Error {}

let login;
function askForToken(wasWrong) {
  login ??= new Promise((resolve) => {
    const dialog = $("#login");
    const field = dialog.querySelector("input");
    if (wasWrong) $("#login-hint").textContent = "That token was not accepted.";
    dialog.onclose = () => {
      if (field.validity.valid) sessionStorage.token = field.value.trim();
      field.value = "";
      login = null;
      resolve();
    };
    dialog.showModal();
  });
  return login;
}

async function send(path, options = {}) {
  const { token } = sessionStorage;
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    if (token === sessionStorage.token) await askForToken(Boolean(token));
    return send(path, options);
  }
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  const isFinal = response.status < 500 && response.status !== 429;
  throw new (isFinal ? Refusal : Error)(reply?.error?.message ?? `The server answered ${response.status}.`);
}

const json = async (path, options) => (await send(path, options)).json();

export const get = (path) => json(path);
export const remove = (path) => send(path, { method: "DELETE" });
export const upload = (file) => json(`documents?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
export const post = (path, body = {}) =>
  json(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export async function download(path) {
  const response = await send(path);
  save(await response.blob(), response.headers.get("Content-Disposition").match(/"(.+)"/)[1]);
}

/** A job's events, to the last, across lost connections. EventSource would do, but it cannot send a token. */
export async function* events(id, signal, onLost) {
  let last = "";
  while (!signal.aborted) {
    try {
      const response = await send(`research/${id}/events`, { signal, headers: { "Last-Event-ID": last } });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", piece; !(piece = await reader.read()).done;) {
        const messages = (rest + piece.value).split("\n\n");
        rest = messages.pop();
        for (const message of messages) {
          const field = (name) =>
            message
              .split("\n")
              .find((line) => line.startsWith(name))
              ?.slice(name.length);
          if (!field("data: ")) continue;
          last = field("id: ");
          yield JSON.parse(field("data: "));
          if (last === "end") return;
        }
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    onLost();
    await new Promise((resolve) => setTimeout(resolve, 1500));
  }
}
