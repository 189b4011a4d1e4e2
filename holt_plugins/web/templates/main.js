// The page is drawn by the server. These modules keep it up to date, and send what a person does.
import "./comments.js";
import "./forms.js";
import "./keys.js";
import "./live.js";
import "./logs.js";

const root = document.documentElement;
root.style.colorScheme = localStorage.theme ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : systemIsDark;
  root.style.colorScheme = localStorage.theme = isDark ? "light" : "dark";
});
