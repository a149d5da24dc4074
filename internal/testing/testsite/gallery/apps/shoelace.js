import "@shoelace-style/shoelace/dist/themes/light.css";
import "@shoelace-style/shoelace/dist/components/button/button.js";
import "@shoelace-style/shoelace/dist/components/checkbox/checkbox.js";
import "@shoelace-style/shoelace/dist/components/input/input.js";

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  const data = new FormData(event.target);
  signIn(data.get("email"), data.get("password"), data.has("stay"));
});
