// Elements and spellings. Every string reaches the document through `make` or `say`, as text.
"use strict";

const byId = (id) => document.getElementById(id);

// Spells out control, direction and other invisible characters, as the terminal views do.
function printable(text) {
  return String(text).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0);
    const [prefix, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return `\\${prefix}${code.toString(16).padStart(digits, "0")}`;
  });
}

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.map((child) => (child instanceof Node ? child : printable(child))));
  return element;
}

// Cut to its box, with the whole in a tooltip.
function clipped(className, text) {
  const element = make("span", `clip ${className}`, text);
  element.title = element.textContent;
  return element;
}

function withShare(element, part, whole) {
  element.style.setProperty("--share", `${whole ? Math.min(100, (100 * part) / whole) : 0}%`);
  return element;
}

function say(element, text) {
  const shown = printable(text);
  if (element.textContent !== shown) element.textContent = shown;
}

// Leaves alone what has not changed, so that a selection or a tooltip survives the next refresh.
function fill(parent, children) {
  children.forEach((child, place) => {
    const old = parent.children[place];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

const fact = (name, value, tone = "", mark = "") => make("div", tone, make("dt", mark, name), make("dd", "", value));

const whole = new Intl.NumberFormat("en").format;
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent" }).format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const size = (bytes) => (bytes < 1000 ? `${bytes} B` : `${brief(bytes).replace("B", "G").replace(/[A-Z]/, " $&")}B`);

function span(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.floor(seconds * 1000)}ms`;
  const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
  const first = units.findIndex(([length]) => seconds >= length);
  if (first < 0) return "0s";
  const [[length, name], smaller] = units.slice(first);
  const rest = smaller ? Math.floor((seconds % length) / smaller[0]) : 0;
  return `${Math.floor(seconds / length)}${name}${rest ? ` ${rest}${smaller[1]}` : ""}`;
}

function timeFormat(options) {
  const format = new Intl.DateTimeFormat("en-GB", options);
  return (stamp) => format.format(new Date(stamp));
}

const DAY = { day: "numeric", month: "short" };
const MINUTE = { hour: "2-digit", minute: "2-digit" };
const clockTime = timeFormat({ ...MINUTE, second: "2-digit" });
const hourTime = timeFormat(MINUTE);
const localDay = timeFormat(DAY);
const utcDay = timeFormat({ ...DAY, timeZone: "UTC" });
const utcDate = timeFormat({ ...DAY, weekday: "short", year: "numeric", timeZone: "UTC" });
const dayRange = new Intl.DateTimeFormat("en-GB", { ...DAY, year: "numeric", timeZone: "UTC" });
const utcDays = (start, end) => dayRange.formatRange(new Date(start), new Date(Date.parse(end) - 1));
const fullTime = timeFormat({ ...DAY, year: "numeric", ...MINUTE, second: "2-digit", timeZoneName: "short" });

// A ranking keeps `http://` and `www.`, because they tell its rows apart.
const plainAddress = (address) => address.replace(/^https:\/\/|\/$/g, "");
const shortAddress = (address) => String(address ?? "").replace(/^(https?:\/\/)?(www\.)?|\/$/g, "");
