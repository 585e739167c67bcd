// Text is only ever set as text. The one piece of HTML is our own template's, escaped there.
function rowsOf({ calls, labels }, number) {
  const cut = calls.slice(0, number).findLastIndex((call) => call.cut && call.choices.length);
  const chosen = new Map();
  for (const call of cut < 0 ? [] : calls.slice(cut, number)) {
    for (const [message, ...choice] of call.choices) chosen.set(message, choice);
  }
  const rows = [];
  for (let message = 0; message < calls[number - 1].messages; message++) {
    const isNew = cut < 0 || message >= calls[cut].messages;
    const usual = isNew ? ["whole", "no cut since it came"] : ["evicted", "lower intensity than what was kept"];
    const [fate, why, intensity] = chosen.get(message) ?? usual;
    const last = rows.at(-1);
    if (last?.fate === fate && last.why === why && !intensity && !last.intensity) last.to = message;
    else rows.push({ from: message, to: message, fate, why, intensity });
  }
  return rows.map(({ from, to, fate, why, intensity }) => [
    from === to ? `#${from + 1}` : `#${from + 1}–${to + 1}`, fate, why, intensity?.toFixed(2).replace("0.00", ""), labels[from],
  ]);
}

function enliven(section) {
  const data = JSON.parse(section.dataset.calls);
  const [slider, picker] = ["input", ".picker"].map((name) => section.querySelector(name));
  const show = () => {
    const number = Number(slider.value);
    const x = (picker.width.baseVal.value * (number - 0.5)) / data.calls.length;
    section.querySelector(".cursor").setAttribute("transform", `translate(${x})`);
    section.querySelector("output").textContent = `${number} · ${data.calls[number - 1].summary}`;
    const body = section.querySelector("tbody");
    body.replaceChildren();
    for (const cells of rowsOf(data, number)) {
      const row = body.insertRow();
      for (const text of cells) row.insertCell().textContent = text ?? "";
    }
  };
  slider.oninput = show;
  picker.onclick = (event) => {
    const box = picker.getBoundingClientRect();
    slider.value = Math.ceil(((event.clientX - box.left) / box.width) * data.calls.length);
    show();
  };
  show();
}

document.querySelectorAll(".timeline").forEach(enliven);
document.querySelector("form")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const headers = { authorization: `Bearer ${event.target.querySelector("input").value.trim()}` };
  const response = await fetch("v1/overview", { headers }).catch(() => null);
  if (!response?.ok) {
    const problem = response?.status === 503 ? "The store does not answer." : "The proxy did not accept that key.";
    event.target.querySelector("[role=status]").textContent = problem;
    return;
  }
  document.querySelector("main").innerHTML = await response.text();
  document.querySelectorAll(".timeline").forEach(enliven);
});
