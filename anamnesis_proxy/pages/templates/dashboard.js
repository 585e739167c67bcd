// The server renders each page. This holds the key, and fetches the page that the address names.
const $ = (selector) => document.querySelector(selector);
const KEY = "anamnesis key";
let latest = 0;

function report(problem) {
  $("#problem").textContent = problem;
  $("#problem").hidden = !problem;
}

function showSignIn(isNeeded) {
  $("#sign-in").hidden = !isNeeded;
  $("nav").hidden = isNeeded;
  if (isNeeded) {
    sessionStorage.removeItem(KEY);
    $("main").replaceChildren();
    $("#sign-in input").focus();
  }
}

// The response, or null once the cause of its failure is shown.
async function call(path, options = {}) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(KEY)}`, "content-type": "application/json" };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  const answer = await response?.json().catch(() => null);
  if (!response) report("The gateway does not answer. Check that it is running, then refresh.");
  else if (typeof answer?.detail === "string") report(answer.detail);
  else if (response.status >= 500) report(`The gateway failed with status ${response.status}. Its log has the cause.`);
  else {
    const said = answer?.error?.message ?? `status ${response.status}`;
    report(`The gateway did not accept that key. It said: ${said.replaceAll(sessionStorage.getItem(KEY), "…").slice(0, 200)}`);
    if (response.status !== 429) showSignIn(true);
  }
  return null;
}

async function show() {
  if (!sessionStorage.getItem(KEY)) return showSignIn(true);
  const [path, turn, focused] = [location.hash.slice(2) || "overview", ++latest, document.activeElement.id];
  report("");
  showSignIn(false);
  $("main").ariaBusy = true;
  const page = await (await call(`pages/${path}`))?.text();
  if (turn !== latest) return;
  $("main").innerHTML = page ?? ""; // our own template's, escaped there
  $("main").ariaBusy = false;
  document.title = `${$("main h1")?.textContent ?? "Dashboard"} · anamnesis`;
  const section = `#/${path.split(/[/?]/)[0].replace("requests", "conversations")}`;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === section ? "page" : null;
  if (page) (document.getElementById(focused) ?? $("main")).focus({ preventScroll: true });
}

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
$("#refresh").onclick = show;
$("#sign-out").onclick = () => showSignIn(true);
$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY, $("#sign-in input").value.trim().replace(/[^ -~]/g, "?"));
  event.target.reset();
  show();
};
$("main").onsubmit = (event) => {
  event.preventDefault();
  const given = [...new FormData(event.target)].filter(([, value]) => value);
  const address = `${event.target.getAttribute("action")}?${new URLSearchParams(given)}`;
  if (location.hash === address) show();
  else location.hash = address;
};
$("main").onclick = async ({ target: { dataset } }) => {
  if (dataset.download) {
    const file = await (await call(`pages/${dataset.download.slice(2)}`))?.blob();
    if (file) Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "anamnesis.csv" }).click();
  } else if (dataset.post && (await call(dataset.post, { method: "POST", body: dataset.body }))) {
    location.hash = dataset.then;
  }
};
show();
