// Every element is made here, and strings only ever become text nodes. The page's policy forbids parsing HTML.

export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = ["svg", "path"].includes(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and `condition && child` may be false. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const $ = (selector) => document.querySelector(selector);
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const notice = (message) => h("p.notice", { role: "alert" }, message);

export function sourceLink(url, text) {
  return /^https?:\/\//i.test(url)
    ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer", dir: "auto" }, text)
    : h("span", { dir: "auto" }, text);
}

/** An address as people say it. */
export function shortAddress(url) {
  const short = url.replace(/^(https?:\/\/(www\.)?|document:|upload:)/, "");
  try {
    return /^https?:/.test(url) ? short : decodeURI(short);
  } catch {
    return short;
  }
}

let toastTimer;
export function toast(message) {
  $("#toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 2500 + 50 * message.length);
}

/** A handler whose control is marked busy while it works, and whose failure is shown. */
export function action(work) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      toast(error.message);
    } finally {
      control.ariaBusy = null;
    }
  };
}

export function choice(label, name, options, chosen) {
  const items = options.map((value) => h("option", { value, selected: value === chosen }, capitalised(value)));
  return h("label.choice", null, label, h("select", { name }, items));
}
