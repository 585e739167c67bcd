// Shows the chosen call at the chosen budget. Text is only ever set as text.
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const { texts, calls } = JSON.parse($("main").dataset.calls);
const AUTHORS = { user: "User", assistant: "Model", tool: "Tool", system: "System" };

const numbers = (runs) => runs.flatMap(([start, end]) => Array.from({ length: end - start }, (_, n) => start + n));
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const runs = () => calls[$("#conversation").selectedIndex];
const chosenRun = () => runs()[$("#budgets :checked").value];

// A message that the other side lacks gets `tag`. Its text is added when it is opened.
function list(place, own, others, tag, opensTagged) {
  const shared = new Set(others);
  place.replaceChildren(...own.map((number, index) => {
    const [role, text] = texts[number];
    const [message, summary] = [element("details"), element("summary")];
    summary.append(element("b", { textContent: `${index + 1}. ${AUTHORS[role]} ` }));
    if (!shared.has(number)) summary.append(element("span", { className: `tag ${opensTagged ? "recalled" : "evicted"}`, textContent: tag }));
    summary.append(` ${text.slice(0, 160)}`);
    message.append(summary);
    message.ontoggle = () => message.lastChild === summary && message.append(element("pre", { textContent: text }));
    message.open = own.length === 1 || (opensTagged && !shared.has(number));
    return message;
  }));
}

function show() {
  const count = chosenRun().length;
  $("#call").max = count;
  const number = Number($("#call").value);
  const call = chosenRun()[number - 1];
  $("#number").textContent = `${number} of ${count}`;
  all(".timeline").forEach((chart, index) => (chart.hidden = index !== $("#conversation").selectedIndex));
  all(".cursor").forEach((cursor) => (cursor.style.left = `${(100 * (number - 0.5)) / count}%`));
  all("#budgets output").forEach((output, budget) => {
    const { tokens, missed } = runs()[budget][number - 1];
    output.textContent = `${tokens.toLocaleString("en")} tokens${missed.length ? ", missed" : ""}`;
  });
  $("#told").textContent = call.told;
  $("#missed").textContent = call.missed.length ? `Missed: the reply went on to use ${call.missed.join(", ")}, which the model no longer had.` : "";
  $("#next-missed").disabled = !chosenRun().some((each) => each.missed.length);
  const [original, sent] = [numbers(call.original), numbers(call.sent)];
  list($("#original"), original, sent, "not sent whole", false);
  list($("#sent"), sent, original, "written by the gateway", true);
}

function choose(number) {
  $("#call").max = chosenRun().length;
  $("#call").value = number;
  show();
}

$("#picker").oninput = show;
$("#next-missed").onclick = () => {
  const missed = chosenRun().flatMap((call, index) => (call.missed.length ? [index + 1] : []));
  choose(missed.find((number) => number > $("#call").value) ?? missed[0]);
};
for (const plot of all(".plot")) {
  plot.onclick = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    choose(Math.ceil(((clientX - left) / width) * chosenRun().length));
  };
}
choose(chosenRun().length);
