// Adds incremental search, copy buttons and keyboard shortcuts. Every page also works without this script.

const searchForm = document.getElementById("finder");
const query = document.getElementById("query");
const suggestions = document.getElementById("suggestions");
let pendingRequest;

async function updateSuggestions() {
  pendingRequest?.abort();
  if (!query.value.trim()) {
    suggestions.hidden = true;
    return;
  }
  pendingRequest = new AbortController();
  try {
    const url = new URL(`/suggest?q=${encodeURIComponent(query.value)}`, location.origin);
    const response = await fetch(url, { signal: pendingRequest.signal });
    if (!response.ok) throw new Error(response.statusText);
    suggestions.innerHTML = await response.text();
  } catch (error) {
    if (error.name === "AbortError") return;
    suggestions.innerHTML = '<p class="nothing">The server is not responding.</p>';
  }
  suggestions.hidden = !searchForm.contains(document.activeElement);
}

query.addEventListener("input", updateSuggestions);
query.addEventListener("focus", () => suggestions.hidden && updateSuggestions());

searchForm.addEventListener("keydown", (event) => {
  const focusTargets = [query, ...(suggestions.hidden ? [] : suggestions.querySelectorAll("a"))];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    focusTargets.at((focusTargets.indexOf(document.activeElement) + step) % focusTargets.length).focus();
  } else if (event.key === "Escape") {
    query.focus();
    suggestions.hidden = true;
  } else if (event.key.length === 1 || event.key === "Backspace") {
    query.focus();
  }
});

for (const name of ["focusin", "click"]) {
  document.addEventListener(name, (event) => {
    if (!searchForm.contains(event.target) || (name === "click" && event.target.closest("a"))) suggestions.hidden = true;
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    query.select();
    query.focus();
  }
});

for (const button of document.querySelectorAll(".copy")) {
  const code = button.closest(".card").querySelector("pre");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // Plain HTTP from another host has no access to the clipboard API.
      getSelection().selectAllChildren(code);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

if (document.getElementById("searching")) location.replace(document.querySelector("a[rel=next]").href);
