// The functions that Go calls to act on a page. Most act on what the last survey found.

// typed maps each field to the text put in it. The box of a code maps to undefined.
const typed = new Map();
// heldBack is set when a form was stopped from putting the password in an address.
let heldBack = false;

// Some pages keep an empty field read-only until it has the focus, against autofill.
function isWritable(field) {
  const isSetByPage = field.readOnly && field.value && !typed.has(field);
  return !field.disabled && !isSetByPage;
}

const hasFocus = (field) => field.getRootNode().activeElement === field;

function takeFocus(field) {
  field.focus();
  return field.isConnected && hasFocus(field);
}

// edit changes a field as typing does, unless a listener has taken the focus elsewhere.
function edit(field, inputType, command, data) {
  const allowed = field.dispatchEvent(
    new InputEvent("beforeinput", { bubbles: true, cancelable: true, composed: true, inputType, data }),
  );
  if (allowed && hasFocus(field)) document.execCommand(command, false, data);
}

// fill types into the user or the password field. The origin is checked and the
// text goes in within one task, so nothing can navigate in between.
function fill({ role, text, origins }) {
  const field = found.form?.[role];
  if (!origins.includes(self.origin) || !field) return false;
  if (!takeFocus(field)) return false;
  if (role === "password") holdBackPlainSubmit(field);
  // Frameworks ignore an input event that leaves the value as it was.
  field.select();
  if (field.value) edit(field, "deleteContentBackward", "delete", null);
  edit(field, "insertText", "insertText", text);
  // A page may tidy a user name as it is typed. A password must arrive whole.
  const arrived = role === "password" ? field.value === text : Boolean(field.value);
  if (!arrived) {
    field.value = text;
    field.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText" }));
  }
  field.dispatchEvent(new KeyboardEvent("keyup", { bubbles: true, composed: true, key: "End" }));
  field.blur();
  if (role === "password" && field.value !== text) return false;
  typed.set(field, field.value);
  return true;
}

// Until its script has taken over, a form with no method would put the password
// in the address, and so in the site's logs.
function holdBackPlainSubmit(field) {
  heldBack = false;
  const root = formOf(field)?.getRootNode();
  const outermost = root === document ? window : root;
  outermost?.addEventListener("submit", onSubmit);
}

function onSubmit(event) {
  const method = event.submitter?.getAttribute("formmethod") ?? event.target.getAttribute("method") ?? "get";
  const action = event.submitter?.getAttribute("formaction") ?? attributes(event.target, "action");
  // A browser takes any other method, or an empty one, for GET.
  const keepsAddressClean = /^(post|dialog)$/i.test(method) || /^javascript:/i.test(action);
  if (event.defaultPrevented || keepsAddressClean) return;
  event.preventDefault();
  heldBack = true;
}

// prepare ticks "remember me", and fills in the fields that the site file has values for.
function prepare() {
  const box = found.form?.tick;
  if (box && !isTicked(box) && !isDisabled(box)) tickIfHarmless(box, found.form);
  fillGiven(found.given);
  return true;
}

// A box that puts the form's fields away picks another way in, whatever its label says.
function tickIfHarmless(box, form) {
  const usable = () => [form.user, form.password].filter((field) => field && !field.disabled && isShown(field)).length;
  const before = usable();
  click(box);
  if (usable() < before && isTicked(box)) click(box);
}

function pressSignOn() {
  return pressHere(found.signOn);
}

function answerInterlude() {
  const { select, button, kind } = found.interlude ?? {};
  if (kind === "fields") fillGiven(found.given);
  if (select) setValue(select.field, select.value);
  return button ? pressHere(button) : Boolean(select);
}

// slotsOf returns the box for each character of the code.
const slotsOf = (form) => form.boxes.flatMap((box) => Array(capacityOf(box)).fill(box));

// focusBox readies the box for the nth character of a code, which comes as a key stroke.
function focusBox({ index, origins }) {
  const boxes = found.form?.boxes ?? [];
  const slots = boxes.length > 1 ? slotsOf(found.form) : boxes;
  const box = slots[index] ?? slots.at(-1);
  if (!origins.includes(self.origin) || !box) return false;
  typed.set(box, undefined);
  const continuesBox = index > slots.indexOf(box);
  if (continuesBox && hasFocus(box)) return true;
  // Some rows keep the focus on a box of their own choice.
  const focused = takeFocus(box);
  if (!focused && !boxes.includes(box.getRootNode().activeElement)) return false;
  if (box.value) box.select();
  return true;
}

// submit presses the form's button. With none, it readies the form for the
// Enter key, unless that would press some other button. With byKey it readies
// the button for that key, for a page that heeds only real input.
function submit({ byKey }) {
  const form = found.form;
  const field = form?.password ?? form?.user ?? form?.boxes.at(-1);
  if (!field?.isConnected) return "";
  if (form.submit?.isConnected) {
    const usesKey = byKey && is(form.submit, "button, input");
    if (usesKey && takeFocus(form.submit)) return "enter";
    click(form.submit);
    return "pressed";
  }
  if (enterPressesOtherButton(form, field)) return "";
  return takeFocus(field) ? "enter" : "";
}

function enterPressesOtherButton(form, field) {
  const buttons = walk().filter((e) => e.type === "submit" && e.form && e.form === field.form);
  // On the user step even a hidden one is at fault: it would send an empty password.
  if (form.step === "user") return buttons.length > 0 && form.awaitsPassword;
  return buttons.some((button) => isShown(button));
}

function follow(key) {
  return pressHere(found.openers.find((opener) => opener.key === key)?.element);
}

// pressHere keeps what a link opens in this tab.
function pressHere(element) {
  if (!element?.isConnected) return false;
  if (is(element, "a[target]:not([target=_top], [target=_parent])")) element.target = "_self";
  click(element);
  return true;
}

// coax brings a password field that is out of sight into view, for pages that
// draw on scrolling. It returns where the pointer might make it show.
function coax() {
  const field = walk().find((element) => is(element, "input[type=password]") && !isShown(element));
  const holder = field && lineage(field).find((element) => isShown(element, { transparent: true }));
  if (!holder || is(holder, "body, html")) return null;
  holder.scrollIntoView({ block: "nearest", behavior: "instant" });
  const box = holder.getBoundingClientRect();
  return { x: box.left + Math.min(box.width / 2, 10), y: box.top + Math.min(box.height / 2, 10) };
}

// links returns the addresses on this origin that nothing rules out as the login page's, the top bar's first.
function links() {
  const rankOf = (link) => (closest(link, "header, nav") ? 0 : 1);
  const urls = walk()
    .filter((element) => is(element, "a[href]:not([download])"))
    .sort((a, b) => rankOf(a) - rankOf(b))
    .filter(mayLeadToLogIn)
    .map((link) => withoutFragment(addressOf(link, "href")));
  return [...new Set(urls)];
}

function mayLeadToLogIn(link) {
  const url = addressOf(link, "href");
  if (url?.origin !== self.origin) return false;
  const text = `${labelOf(link)} ${routeOf(url)}`;
  return !says.signUp(text) && !says.forgot(text) && !says.logOut(text);
}

const MAX_FOLDER_PREFIXES = 2;

// folderPrefixes returns how the site begins the names of its own folders: "acme-" if a script is in /acme-static/.
function folderPrefixes() {
  const prefixes = [...document.querySelectorAll("script[src], link[href]")]
    .map((e) => addressOf(e, "src") ?? addressOf(e, "href"))
    .filter((url) => url?.origin === self.origin)
    .map((url) => url.pathname.match(/\/([a-z]{2,8}[-_])[a-z]+\//)?.[1]);
  return [...new Set(prefixes.filter(Boolean))].slice(0, MAX_FOLDER_PREFIXES);
}

function closeBanner() {
  if (!found.banner?.isConnected) return false;
  const label = labelOf(found.banner);
  const opensSettings = says.manage(label) && !says.decline(label) && !says.save(label);
  if (opensSettings) unfolded.add(found.banner);
  else pressed.add(found.banner);
  click(found.banner);
  return true;
}

const ownOrigin = () => self.origin;
