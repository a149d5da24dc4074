// Signing out, on a page whose own script does that.

// These are whole labels, spelled as plain() leaves them.
const SIGN_OUT =
  /^(log ?out|log ?off|sign ?out|abmelden|(se )?deconne\w+|cerrar sesion|sair|esci|выити|ログアウト|退出(登录)?)$/;

// More than a wide and a narrow menu's worth of sign-out buttons is a list of people or devices.
const MAX_SIGN_OUTS = 2;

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
  const buttons = walk().filter((e) => isButton(e) && mayPressToLeave(e));
  if (pressed) return takeStep(buttons.find(confirmsSignOut), "confirm");

  const ways = buttons.filter((button) => isSignOut(button) && !closest(parentOf(button), "a, button"));
  if (ways.length > MAX_SIGN_OUTS) return "";
  const way = ways.find((button) => isShown(button)) ?? ways[0];
  if (way) return takeStep(way, "sign-out");
  return takeStep(buttons.find(opensAccountMenu), "menu");
}

function mayPressToLeave(button) {
  const wasPressed = lineage(button).some((e) => left.has(e));
  if (wasPressed || isDisabled(button)) return false;
  return isScripted(button) && !closest(button, "article");
}

// takeStep presses a button and returns the step's name, or "" if there is no button.
function takeStep(button, step) {
  if (!button) return "";
  left.add(button);
  click(button);
  return step;
}

function confirmsSignOut(button) {
  const dialog = closest(button, "dialog, [role=dialog], [role=alertdialog]");
  if (!dialog) return false;
  const agrees = isSignOut(button) || /^(yes|ok|confirm)$/.test(plain(captionOf(button)));
  return agrees && isShown(button) && says.logOut(plain(textOf(dialog)));
}

function opensAccountMenu(button) {
  const names = `${labelOf(button)} ${markupOf(button)} ${iconOf(button)}`;
  const hasPopup = is(button, "[aria-haspopup]:not([aria-haspopup=false])");
  const name = hasPopup ? /user|avatar|account|profile/ : /(user|avatar|account|profile) ?(menu|dropdown)/;
  // One that shows the user's name may open the dialog that signs out, and say so only in its id.
  const opensDialog = /^(log|sign) ?out( button| link)?$/.test(plain(button.id));
  return (name.test(names) || opensDialog) && !button.form && isShown(button);
}
