// Draws an overview: the one embedded in a report, or a fresh one from the daemon each second.
"use strict";

const POLL_MS = 1000;
const PATIENCE_MS = 10_000;
const ROWS = 50;

const embedded = byId("overview");
const live = !embedded;
const hourChart = new Chart(byId("hours"), HOURS, "Hour");
const dayChart = new Chart(byId("days"), DAYS, "Day");
const onlineList = new SessionList(byId("online"), "Closes in");
const recentList = new SessionList(byId("recent"), "Closed by");
const chosen = (id) => byId(id).querySelector(":checked").value;

let shown = null;
let paused = false;
let timer = 0;
let request = null;

function showState(text, tone, trouble = "") {
  say(byId("state"), text);
  byId("state").className = `badge ${live ? "dot " : ""}${tone}`;
  say(byId("trouble"), trouble);
  byId("trouble").hidden = !trouble;
}

function drawCharts() {
  if (!shown) return;
  hourChart.draw(shown.hours, chosen("metric"));
  dayChart.draw(shown.days, chosen("metric"));
}

function draw(overview, afresh) {
  shown = overview;
  const { online, recent } = overview;
  document.querySelector("main").hidden = false;
  const { start, end } = overview.statistics.total;
  say(byId("moment"), live ? `Log time ${fullTime(overview.time)}` : utcDays(start, end));
  drawTiles(overview, live);
  drawCharts();
  drawStatistics(overview.statistics, live);
  drawHealth(overview.health);

  const filtered = byId("search").value || chosen("who") !== "all";
  const listed = online.sessions.length < online.matching ? `${online.sessions.length} of ` : "";
  say(byId("online-count"), `${listed}${whole(online.matching)}${online.complete ? "" : " so far"}`);
  onlineList.draw(online.sessions, filtered ? "No open session matches." : "Nobody is online.", afresh);
  recentList.draw(recent, filtered ? "No recent session matches." : "No session has closed yet.", afresh);
  refreshDetail([...online.sessions, ...recent]);
}

function fetchOverview(signal) {
  const period = chosen("window");
  const query = new URLSearchParams({
    search: byId("search").value, who: chosen("who"), sort: byId("sort").value,
    limit: ROWS, window: period, days: period === "0" ? 366 : 30,
  });
  const token = sessionStorage.getItem("token");
  return fetch(`overview?${query}`, { signal, cache: "no-store", headers: token ? { Authorization: `Bearer ${token}` } : {} });
}

function askForToken() {
  if (sessionStorage.getItem("token")) say(byId("login-hint"), "That token was refused. Try again.");
  sessionStorage.removeItem("token");
  showState("Locked", "suspect");
  document.querySelector("main").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
}

function showLive({ health, online }) {
  document.title = `${whole(online.people)} online · tailsess`;
  if (paused) showState("Paused", "suspect", troubles(health));
  else if (health.catching_up) showState("Catching up", "suspect", troubles(health));
  else showState("Live", "people", troubles(health));
}

// One request at a time: a newer one supersedes the one on its way.
async function poll(afresh = false) {
  clearTimeout(timer);
  request?.abort();
  const mine = (request = new AbortController());
  const patience = setTimeout(() => mine.abort(), PATIENCE_MS);
  try {
    const response = await fetchOverview(mine.signal);
    if (response.status === 401) return askForToken();
    if (!response.ok) throw new Error(`status ${response.status}`);
    draw(await response.json(), afresh);
    showLive(shown);
  } catch (error) {
    if (mine !== request) return;
    showState("Reconnecting", "bad", `No answer from tailsess (${error.message}). Trying again; the figures are the last it sent.`);
  } finally {
    clearTimeout(patience);
  }
  if (!paused && !document.hidden) timer = setTimeout(poll, POLL_MS);
}

function togglePause() {
  paused = !paused;
  say(byId("pause"), paused ? "Resume" : "Pause");
  if (!paused) return poll(true);
  clearTimeout(timer);
  request?.abort();
  request = null;
  showState("Paused", "suspect");
}

function goLive() {
  for (const id of ["window", "search", "who", "sort"]) byId(id).addEventListener("input", () => poll(true));
  byId("pause").addEventListener("click", togglePause);
  byId("login").addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", byId("token").value.trim());
    byId("login").reset();
    byId("login").hidden = true;
    poll();
  });
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && !paused && byId("login").hidden) poll();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("#search, #token")) return;
    event.preventDefault();
    byId("search").focus();
  });
  poll();
}

function showReport() {
  document.body.classList.add("report");
  say(byId("recent-title"), "Last sessions");
  showState("Report", "people");
  draw(JSON.parse(embedded.textContent), true);
}

byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  if (live) localStorage.setItem("theme", dataset.theme);
});
byId("metric").addEventListener("input", drawCharts);
byId("close-detail").addEventListener("click", () => byId("detail").close());
window.addEventListener("resize", drawCharts);

if (live) {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  goLive();
} else {
  showReport();
}
