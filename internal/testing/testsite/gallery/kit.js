// What the gallery's pages share. A note is a cookie, so it comes back in the attempt's jar.
const note = (what) => (document.cookie = `note-${what}=1; path=/`);
const $ = (selector, root = document) => root.querySelector(selector);

for (const type of ["click", "input", "submit"]) {
  addEventListener(type, (event) => {
    if (!event.composedPath().some((node) => node.hasAttribute?.("data-trap"))) return;
    note("trap");
    event.preventDefault();
  }, true);
}

async function callAuth(route, body) {
  const response = await fetch(`/api/auth${route}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (response.ok && !answer.twoFactorRedirect) top.location = "/welcome";
  return answer;
}

function signIn(user, password, remember) {
  if (remember) note("remember");
  const kind = user.includes("@") ? "email" : "username";
  return callAuth(`/sign-in/${kind}`, { [kind]: user, password, rememberMe: remember });
}

function verify(code, trustDevice) {
  if (trustDevice) note("trust");
  return callAuth("/two-factor/verify-totp", { code, trustDevice });
}

// wire makes a form with one text field, one password field and at most one checkbox sign in.
function wire(form, then = () => {}) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const value = (selector) => $(`${selector}:not([data-trap])`, form).value;
    const box = $("[type=checkbox]:not([data-trap])", form);
    signIn(value("input:is([type=email], [type=text], :not([type]))"), value("[type=password]"), box?.checked).then(then);
  });
}
