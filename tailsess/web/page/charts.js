// The charts by hour and by day.
"use strict";

// Each series is a field of a period, its name and its colour.
const METRICS = {
  visitors: [["unique_users", "visitors", "people"]],
  sessions: [["sessions", "by people", "people"], ["bot_sessions", "by bots", "bot"]],
  views: [["impressions", "page views", "people"]],
  requests: [["requests", "requests", "people"]],
};

const HOURS = {
  fewest: 24,
  steps: [1, 2, 3, 6, 12, 24, 48, 96],
  title: (start) => `${localDay(start)}, ${hourTime(start)}`,
  ordinal: (start) => Math.floor((Date.parse(start) / 60000 - new Date(start).getTimezoneOffset()) / 60),
  tick: (start, ordinal) => (ordinal % 24 ? make("span", "tick", hourTime(start)) : make("span", "tick day", localDay(start))),
};

const DAYS = {
  fewest: 7,
  steps: [1, 2, 7, 14, 28, 56, 112],
  title: utcDate,
  ordinal: (start) => Date.parse(start) / 86400000 - 4, // From a Monday.
  tick: (start) => make("span", "tick", utcDay(start)),
};

const TICK_WIDTH = 56;

// The distance between gridlines: a round whole number, of which four at most reach `most`.
function gridStep(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 4, 1)));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step * 4 >= most);
}

class Chart {
  constructor(parent, scale, name) {
    this.scale = scale;
    this.periods = [];
    this.chosen = null; // The start of the period pointed at; the latest is read out otherwise.
    this.readout = make("p", "readout");
    this.rules = make("div", "");
    this.stacks = make("div", "stacks");
    this.plot = make("div", "plot", this.rules, this.stacks);
    Object.assign(this.plot, { tabIndex: 0, role: "slider", ariaLabel: name, ariaValueMin: 0 });
    parent.append(this.readout, this.plot);

    const point = (event) => {
      const box = this.plot.getBoundingClientRect();
      this.choose(Math.floor(((event.clientX - box.left) / box.width) * this.periods.length));
    };
    const release = () => {
      this.chosen = null;
      this.highlight();
    };
    this.plot.addEventListener("pointermove", point);
    this.plot.addEventListener("pointerdown", point);
    this.plot.addEventListener("mouseleave", release);
    this.plot.addEventListener("blur", release);
    this.plot.addEventListener("keydown", (event) => {
      const place = { ArrowLeft: this.place() - 1, ArrowRight: this.place() + 1, Home: 0, End: Infinity }[event.key];
      if (place === undefined) return;
      event.preventDefault();
      this.choose(place);
    });
  }

  draw(periods, metric) {
    const first = periods.findIndex((period) => period.requests || period.unique_users || period.sessions);
    this.periods = periods.slice(-Math.max(this.scale.fewest, first < 0 ? 0 : periods.length - first));
    this.series = METRICS[metric];
    const total = (period) => this.series.reduce((sum, [field]) => sum + period[field], 0);
    const most = Math.max(1, ...this.periods.map(total));
    const step = gridStep(most);
    const top = Math.ceil(most / step) * step;
    const levels = Array.from({ length: top / step + 1 }, (_, level) => level * step);
    fill(this.rules, levels.map((level) => withShare(make("div", "rule", make("span", "", brief(level))), level, top)));

    const spacing = (TICK_WIDTH * this.periods.length) / this.plot.clientWidth;
    const every = this.scale.steps.find((count) => count >= spacing);
    fill(this.stacks, this.periods.map((period) => this.stack(period, top, every)));
    this.highlight();
  }

  stack(period, top, every) {
    const bars = this.series
      .filter(([field]) => period[field])
      .map(([field, , tone]) => withShare(make("i", tone), period[field], top));
    const ordinal = this.scale.ordinal(period.start);
    return make("div", "stack", ...bars, ...(ordinal % every === 0 ? [this.scale.tick(period.start, ordinal)] : []));
  }

  place() {
    const place = this.periods.findIndex((period) => period.start === this.chosen);
    return place < 0 ? this.periods.length - 1 : place;
  }

  choose(place) {
    this.chosen = this.periods[Math.max(0, Math.min(place, this.periods.length - 1))].start;
    this.highlight();
  }

  highlight() {
    const place = this.place();
    const period = this.periods[place];
    [...this.stacks.children].forEach((stack, at) => stack.classList.toggle("chosen", !!this.chosen && at === place));
    const values = this.series.map(([field, name, tone]) => {
      const about = field === "unique_users" && !period.exact ? "≈" : "";
      return make("span", `dot ${tone}`, make("b", "", about + whole(period[field])), ` ${name}`);
    });
    const parts = [make("span", "quiet", this.scale.title(period.start)), ...values];
    fill(this.readout, parts);
    Object.assign(this.plot, {
      ariaValueMax: this.periods.length - 1,
      ariaValueNow: place,
      ariaValueText: parts.map((part) => part.textContent).join(", "),
    });
  }
}
