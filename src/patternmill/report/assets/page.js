"use strict";

const PAGE_ROWS = 15;
const phone = matchMedia("(max-width: 700px)");

function percent(share) {
  if (share < 0.01) return `${Number((100 * share).toPrecision(2))}%`;
  return share === 1 ? "100%" : `${Math.min(100 * share, 99.9).toFixed(1)}%`;
}

const formats = {
  count: (value) => value.toLocaleString("en"),
  support: percent,
  confidence: percent,
  lift: (value) => value.toFixed(2),
};

const dataOf = (section) => JSON.parse(section.querySelector("script").textContent);

// Labels only ever enter the page here, as text nodes.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function drawChart(panel) {
  const variants = dataOf(panel);
  const { note, data, layout } = variants.at(phone.matches ? -1 : 0);
  panel.querySelector(".note").textContent = note;
  // On a touch screen, a drag must scroll the page.
  layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  const chart = panel.querySelector(".chart");
  chart.style.height = `${layout.height}px`;
  delete layout.height;
  Plotly.newPlot(chart, data, layout, { responsive: true, displayModeBar: false });
}

function runListing(listing) {
  const { rows, measures, ranking, ordered } = dataOf(listing);
  const find = (selector) => listing.querySelector(selector);
  const [search, side] = [find("input"), find("select")];
  const view = { measure: ranking, descending: true, first: 0, matches: rows };
  for (const row of rows) row.words = row.sides.map((chips) => chips.join("\n").toLowerCase());

  function chip(text, className) {
    const button = element("button", className, text);
    button.onclick = () => {
      search.value = text;
      select();
    };
    return button;
  }

  function tableRow(row) {
    const sides = row.sides.flatMap((chips, number) =>
      chips.flatMap((text, position) => [
        ...((position ? ordered : number) ? ["→"] : []),
        chip(text, number ? "chip then" : "chip"),
      ]),
    );
    const words = element("td", "", element("div", "sides", ...sides), element("p", "sentence", row.sentence));
    const numbers = measures.map((measure) => {
      const cell = element("td", "", formats[measure](row[measure]));
      cell.dataset.measure = measure;
      return cell;
    });
    return element("tr", "", words, ...numbers);
  }

  function show(first) {
    const total = view.matches.length;
    const last = Math.min(first + PAGE_ROWS, total);
    view.first = first;
    find("tbody").replaceChildren(...view.matches.slice(first, last).map(tableRow));
    find("[role=status]").textContent = total
      ? `${formats.count(first + 1)}–${formats.count(last)} of ${formats.count(total)}`
      : "Nothing matches.";
    find(".previous").disabled = first === 0;
    find(".next").disabled = last === total;
  }

  function select() {
    const terms = search.value.toLowerCase().split(",").map((term) => term.trim());
    const searched = (row) => (side.value ? row.words[side.value] : row.words.join("\n"));
    const sign = view.descending ? -1 : 1;
    view.matches = rows
      .filter((row) => terms.every((term) => searched(row).includes(term)))
      .sort((one, other) => sign * (one[view.measure] - other[view.measure]));
    for (const heading of listing.querySelectorAll("th[data-measure]")) {
      heading.removeAttribute("aria-sort");
      if (heading.dataset.measure === view.measure) {
        heading.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
      }
    }
    show(0);
  }

  for (const heading of listing.querySelectorAll("th[data-measure]")) {
    heading.onclick = () => {
      view.descending = view.measure !== heading.dataset.measure || !view.descending;
      view.measure = heading.dataset.measure;
      select();
    };
  }
  search.oninput = side.onchange = select;
  find(".previous").onclick = () => show(view.first - PAGE_ROWS);
  find(".next").onclick = () => show(view.first + PAGE_ROWS);
  select();
}

const drawCharts = () => document.querySelectorAll(".panel").forEach(drawChart);
document.querySelectorAll(".listing:has(table)").forEach(runListing);
phone.onchange = drawCharts;
drawCharts();
