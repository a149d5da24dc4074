// Signing out, on a page whose own script does that.

const SIGN_OUT =
  /^(log ?out|log ?off|sign ?out|abmelden|(se )?deconne\w+|cerrar sesion|sair|esci|выити|ログアウト|退出(登录)?)$/;

// A link to another page is left out: anyone may have written it, and plain requests have tried the real ones.
function isScripted(button) {
  const url = addressOf(button, "href");
  return !url || url.href.split("#")[0] === location.href.split("#")[0];
}

const isSignOut = (button) => SIGN_OUT.test(plain(captionOf(button)).normalize("NFC"));

// What has been pressed on the way out, so that nothing is pressed twice.
const left = new WeakSet();

// leave takes one step towards signing out, and names it: "menu", "sign-out", "confirm" or "".
function leave({ origins, pressed }) {
  if (!origins.includes(self.origin)) return "";
  const isFresh = (button) => !lineage(button).some((e) => left.has(e)) && !isDisabled(button);
  const buttons = walk().filter((e) => isButton(e) && isFresh(e) && isScripted(e) && !closest(e, "article"));
  const take = (button, step) => {
    if (!button) return "";
    left.add(button);
    click(button);
    return step;
  };
  if (pressed) return take(buttons.find(confirmsSignOut), "confirm");

  // More than a wide and a narrow menu's worth is a list of people or devices.
  const ways = buttons.filter((button) => isSignOut(button) && !closest(parentOf(button), "a, button"));
  if (ways.length > 2) return "";
  return (
    take(ways.find((button) => isShown(button)) ?? ways[0], "sign-out") || take(buttons.find(opensAccountMenu), "menu")
  );
}

function confirmsSignOut(button) {
  const dialog = closest(button, "dialog, [role=dialog], [role=alertdialog]");
  const agrees = isSignOut(button) || /^(yes|ok|confirm)$/.test(plain(captionOf(button)));
  return Boolean(dialog) && agrees && isShown(button) && says.logOut(plain(textOf(dialog)));
}

function opensAccountMenu(button) {
  const names = `${labelOf(button)} ${namesOf(button)} ${classesOf(button)} ${iconOf(button)}`;
  return (
    is(button, "[aria-haspopup]:not([aria-haspopup=false])") &&
    /user|avatar|account|profile/.test(names) &&
    isShown(button)
  );
}
