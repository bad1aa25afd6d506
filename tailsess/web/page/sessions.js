// The lists of sessions, and the dialog that shows one.
"use strict";

const toneOf = (record) => (record.bot ? "bot" : record.suspect ? "suspect" : "people");
const isOpen = (visit) => visit.closes_in != null;

function route({ entry, exit, pages, requests }) {
  if (!entry) return [make("span", "quiet", `${counted(requests, "request")}, no page`)];
  return pages === 1 ? [clipped("", entry)] : [clipped("", entry), make("span", "quiet", "→"), clipped("", exit)];
}

function fate(visit) {
  if (!isOpen(visit)) return make("span", "fate number", String(visit.record.reason).replaceAll("_", " "));
  const cell = make("span", "fate number countdown", withShare(make("i", ""), visit.closes_in, visit.timeout));
  cell.dataset.left = span(Math.ceil(visit.closes_in));
  return cell;
}

function cells(visit) {
  const { record, software } = visit;
  const marked = toneOf(record) !== "people";
  return [
    make("span", "time", clockTime(record.end)),
    clipped("client", visit.client),
    make("span", "length number", span(record.duration)),
    make("span", "pages number", whole(record.pages)),
    make("span", "route", ...route(record)),
    clipped("referrer", shortAddress(record.referrer)),
    marked ? make("span", "software clip", make("span", "badge", software)) : clipped("software", software),
    fate(visit),
  ];
}

function titles(last) {
  const names = {
    time: "Last seen", client: "Client", "length number": "Length", "pages number": "Pages",
    route: "Entry → exit", referrer: "Referrer", software: "Browser", "fate number": last,
  };
  return make("div", "row titles", ...Object.entries(names).map(([column, name]) => make("span", column, name)));
}

class SessionList {
  constructor(parent, lastTitle) {
    this.parent = parent;
    this.visits = [];
    this.rows = make("div", "");
    this.empty = make("p", "quiet");
    parent.append(titles(lastTitle), this.rows, this.empty);

    // The list is one stop for Tab, and the arrows move within it.
    this.rows.addEventListener("keydown", (event) => {
      const next = {
        ArrowUp: event.target.previousElementSibling, ArrowDown: event.target.nextElementSibling,
        Home: this.rows.firstElementChild, End: this.rows.lastElementChild,
      }[event.key];
      if (!next) return;
      event.preventDefault();
      [event.target.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    });
  }

  // While someone is choosing a row, the rows keep their places and only their figures change.
  arrange(visits, afresh) {
    const choosing = this.parent.matches(":has(:focus-visible), :active");
    if (afresh || !choosing) return visits;
    const fresh = new Map(visits.map((visit) => [visit.record.id, visit]));
    return this.visits.map((visit) => fresh.get(visit.record.id) ?? visit);
  }

  draw(visits, emptyText, afresh) {
    this.visits = this.arrange(visits, afresh);
    while (this.rows.children.length > this.visits.length) this.rows.lastElementChild.remove();
    this.visits.forEach((visit, place) => {
      const row = this.rows.children[place] ?? this.addRow(place);
      row.className = `row ${toneOf(visit.record)}`;
      fill(row, cells(visit));
    });
    if (!this.rows.querySelector("[tabindex='0']")) this.rows.firstElementChild?.setAttribute("tabindex", 0);
    this.empty.hidden = this.visits.length > 0;
    say(this.empty, emptyText);
  }

  addRow(place) {
    const row = Object.assign(make("button", ""), { type: "button", tabIndex: -1 });
    row.addEventListener("click", () => openDetail(this.visits[place]));
    return this.rows.appendChild(row);
  }
}

function trail({ click_path: path, entry, exit, pages, referrer }) {
  const known = Array.isArray(path) && path.length ? path : entry ? [entry] : [];
  const steps = known.map((page) => make("li", "", page));
  const missing = pages - known.length;
  const hint = path ? "" : " (--enrich path records them)";
  if (missing > 1) steps.push(make("li", "quiet", counted(missing - 1, "more page"), hint));
  if (missing > 0) steps.push(make("li", "", exit));
  if (!steps.length) steps.push(make("li", "quiet", "No page was viewed"));
  return [make("li", "quiet", referrer ? `From ${referrer}` : "No referrer"), ...steps];
}

function drawDetail(visit) {
  const { record } = visit;
  const dialog = byId("detail");
  dialog.className = toneOf(record);
  dialog.dataset.session = record.id;
  say(byId("detail-title"), visit.client);
  const state = isOpen(visit) ? `closes in ${span(Math.ceil(visit.closes_in))}` : "closed";
  const summary = [visit.software, `${counted(record.pages, "page")} in ${span(record.duration)}`, state];
  say(byId("detail-summary"), summary.filter(Boolean).join(" · "));
  fill(byId("trail"), trail(record));
  const fields = Object.entries(record).filter(([name, value]) => value !== null && !["type", "click_path"].includes(name));
  fill(byId("detail-fields"), fields.map(([name, value]) => fact(name, typeof value === "string" ? value : JSON.stringify(value))));
}

function openDetail(visit) {
  drawDetail(visit);
  byId("detail").showModal();
}

function refreshDetail(visits) {
  const dialog = byId("detail");
  const visit = dialog.open && visits.find(({ record }) => record.id === dialog.dataset.session);
  if (visit) drawDetail(visit);
}
