// The theme follows the system until the button is pressed.
const button = document.getElementById("theme");
const system = matchMedia("(prefers-color-scheme: dark)");
const key = "routefeed.theme.v1";

// A browser may forbid storage. The choice then lasts until the next load.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

let chosen = withStorage((storage) => storage.getItem(key));

const isDark = () => (chosen ? chosen === "dark" : system.matches);

function apply() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  button.textContent = isDark() ? "Light" : "Dark";
  button.setAttribute("aria-label", `${button.textContent} theme`);
}

button.addEventListener("click", () => {
  const dark = !isDark();
  chosen = dark === system.matches ? null : dark ? "dark" : "light";
  withStorage((storage) => (chosen ? storage.setItem(key, chosen) : storage.removeItem(key)));
  apply();
});
system.addEventListener("change", apply);
apply();
