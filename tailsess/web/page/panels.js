// The tiles, the top lists and the daemon's health.
"use strict";

const RANKED_ROWS = 10;
const BOT_ROWS = 6;

const figure = (count) => (count < 10_000_000 ? whole(count) : brief(count));
const known = (value, spell) => (value == null ? "–" : spell(value));

function tile(name, value, note, mark = "") {
  return make("div", "", make("dt", mark, name), make("dd", "figure", value), make("dd", "quiet clip", note));
}

function drawTiles({ online, statistics }, live) {
  const { total, duration, bounce_rate: bounceRate, pages_per_session: depth } = statistics;
  const first = live
    ? tile("Online now", figure(online.people), `and ${counted(online.bots, "bot")}`, "dot")
    : tile("Requests", figure(total.requests), `${whole(total.bot_requests)} by bots`);
  fill(byId("tiles"), [
    first,
    tile("Visitors", figure(total.unique_users), total.exact ? "without bots" : "estimated, without bots"),
    tile("Sessions", figure(total.sessions), `and ${whole(total.bot_sessions)} by bots`),
    tile("Page views", figure(total.impressions), `${known(depth, (pages) => pages.toFixed(1))} a session`),
    tile("Bounce rate", known(bounceRate, percent), `${whole(total.bounces)} with one page`),
    tile("Median length", known(duration.median, span), `mean ${known(duration.mean, span)}`),
  ]);
}

function drawRanking(id, rows, emptyText) {
  const most = Math.max(0, ...rows.map(({ count }) => count));
  const item = ({ name, count }) => withShare(make("li", "", clipped("", name), make("span", "number", whole(count))), count, most);
  fill(byId(id), most ? rows.map(item) : [make("li", "quiet", emptyText)]);
}

function drawShares({ sessions, suspect_sessions: suspects, bot_sessions: bots }) {
  const all = sessions + bots;
  const kinds = [["People", sessions - suspects, "people"], ["Behave like bots", suspects, "suspect"], ["Bots", bots, "bot"]];
  fill(byId("split"), kinds.filter(([, count]) => count).map(([, count, tone]) => {
    const part = make("i", tone);
    part.style.flexGrow = count;
    return part;
  }));
  fill(byId("shares"), kinds.map(([name, count, tone]) => fact(name, `${whole(count)} · ${percent(all && count / all)}`, "", `dot ${tone}`)));
}

function drawStatistics(statistics, live) {
  const none = live && !statistics.total.sessions ? "Counted as sessions close." : "None.";
  const top = (name) => statistics[name].slice(0, RANKED_ROWS);
  drawRanking("entries", top("entries"), none);
  drawRanking("exits", top("exits"), none);
  drawRanking("referrers", top("referrers").map(({ name, count }) => ({ name: plainAddress(name), count })), none);
  drawRanking("durations", statistics.duration.histogram.map((bar) => ({ name: bar.label, count: bar.count })), none);
  drawRanking("bots", statistics.bots.slice(0, BOT_ROWS), "");
  drawShares(statistics.total);
  const short = statistics.undercount ? ` Counts in the top lists may be short by up to ${whole(statistics.undercount)}.` : "";
  say(byId("footnote"), `Top lists and lengths are of people's closed sessions.${short}`);
}

function sinkFact({ name, backlog, problem, set_aside: setAside }) {
  const notes = [problem, backlog && `${size(backlog)} waiting`, setAside && `${whole(setAside)} set aside`].filter(Boolean);
  return fact(`To ${name === "-" ? "stdout" : name}`, notes.join(", ") || "up to date", problem ? "bad" : "", "dot");
}

function drawHealth(health) {
  const tally = (counts, title, tone) => Object.entries(counts).map(([reason, count]) => fact(`${title}: ${reason.replaceAll("_", " ")}`, whole(count), tone));
  const source = ([name, behind]) => fact(name, behind ? `${size(behind)} behind` : "up to date", "", "dot");
  fill(byId("health"), [
    ...Object.entries(health.bytes_behind).map(source),
    ...health.sinks.map(sinkFact),
    fact("Lines read", whole(health.lines)),
    fact("Requests", whole(health.requests)),
    ...tally(health.skipped, "Skipped", "suspect"),
    ...tally(health.passed_over, "Passed over", ""),
    fact("Late lines", whole(health.late)),
    ...tally(health.closed, "Closed", ""),
    ...(health.close_lag == null ? [] : [fact("Close lag, p99", `${whole(Math.round(health.close_lag / 1000))} ms`)]),
  ]);
}

function troubles({ paused, sinks }) {
  const stuck = sinks.filter(({ problem }) => problem).map(({ name, problem }) => `${name}: ${problem}`);
  return [...(paused ? [`Reading is paused: ${paused}`] : []), ...stuck].join(" · ");
}
