// Searches and sorts the listings, keeps the reader's decisions, and writes them as CSV.
const PAGE = 15;
const storageKey = "dglkepa " + document.querySelector("#decisions").dataset.key;
const rows = [...document.querySelectorAll(".listing ol > li")];
const listingOf = row => row.closest(".listing").id;
const keyOf = row => listingOf(row) + " " + row.dataset.ids;

// Runs `action` on the stored decisions, which a browser's settings may forbid.
function withStored(action) {
  try {
    action(JSON.parse(localStorage.getItem(storageKey)) ?? {});
  } catch {
    document.querySelector("#kept").textContent =
      "This browser does not keep them. Download them before you leave the page.";
  }
}

function restore() {
  withStored(stored => {
    for (const row of rows) row.dataset.decision = stored[keyOf(row)] ?? row.dataset.decision;
  });
  rows.forEach(mark);
  count();
}

function decide(row, decision) {
  row.dataset.decision = row.dataset.decision === decision ? "" : decision;
  withStored(stored => {
    stored[keyOf(row)] = row.dataset.decision;
    localStorage.setItem(storageKey, JSON.stringify(stored));
  });
  mark(row);
  count();
}

function mark(row) {
  for (const button of row.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.value === row.dataset.decision);
  }
}

function rowsFor(button) {
  const takes = JSON.parse(button.dataset.takes);
  return rows.flatMap(row => {
    const more = row.dataset.decision && takes[listingOf(row) + " " + row.dataset.decision];
    return more ? [[...JSON.parse(row.dataset.ids), ...more]] : [];
  });
}

function count() {
  for (const button of document.querySelectorAll("#decisions button")) {
    const found = rowsFor(button).length;
    button.disabled = !found;
    button.parentNode.querySelector("small").textContent = `Rows: ${found}.`;
  }
}

// As dglkepa writes sheets: an apostrophe keeps a spreadsheet from running a cell.
function download(button) {
  const cell = text => `"${text.replace(/^'*\s*[-=+@]/, "'$&").replaceAll('"', '""')}"`;
  const lines = [JSON.parse(button.dataset.header), ...rowsFor(button)];
  const text = "\ufeff" + lines.map(line => line.map(cell).join(",") + "\r\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = button.value;
  link.click();
}

function setUp(listing) {
  const [search, sort, status, list, more] = ["input", "select", "[role=status]", "ol", ".more"]
    .map(selector => listing.querySelector(selector));
  const own = [...list.children];
  const texts = new Map(own.map(row => {
    const parts = [...row.querySelectorAll("summary, ul")].map(part => part.textContent);
    return [row, [...JSON.parse(row.dataset.ids), ...parts].join(" ").toLowerCase()];
  }));
  const name = row => row.querySelectorAll("summary span")[sort.value].textContent;
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const orders = {
    "": () => 0,
    rising: (a, b) => a.dataset.value - b.dataset.value,
    falling: (a, b) => b.dataset.value - a.dataset.value,
    open: (a, b) => !!a.dataset.decision - !!b.dataset.decision,
  };
  let found = own, shown = PAGE;

  function reveal() {
    const visible = new Set(found.slice(0, shown));
    for (const row of own) row.hidden = !visible.has(row);
    more.hidden = found.length <= shown;
    status.textContent = `${visible.size} of ${found.length}`;
  }

  function arrange() {
    const words = search.value.toLowerCase().split(/\s+/);
    found = own
      .filter(row => words.every(word => texts.get(row).includes(word)))
      .sort(orders[sort.value] ?? ((a, b) => byName(name(a), name(b))));
    list.prepend(...found);
    shown = PAGE;
    reveal();
  }

  search.addEventListener("input", arrange);
  sort.addEventListener("change", arrange);
  more.addEventListener("click", () => {
    const next = found[shown];
    shown *= 3;
    reveal();
    next.querySelector("summary").focus();
  });
  list.addEventListener("click", ({ target }) => {
    if (target.matches("button")) decide(target.closest("li"), target.value);
  });
  arrange();
  own[0]?.querySelector("details").toggleAttribute("open");
}

restore();
addEventListener("storage", restore); // the same page in another tab
document.querySelectorAll(".listing").forEach(setUp);
for (const button of document.querySelectorAll("#decisions button")) {
  button.addEventListener("click", () => download(button));
}
