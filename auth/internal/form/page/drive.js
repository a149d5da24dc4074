// The functions that Go calls. They act on what the last survey found.

let found = { form: undefined, openers: [], banner: undefined, given: new Map() };
const typed = new Map(); // field to the text put in it
let heldBack = false;

// survey reads the page. Its result is the type "view" in view.go.
function survey(request) {
  const began = performance.now();
  return { ...readPage(request), cost: Math.round(performance.now() - began) };
}

function readPage(request) {
  const view = { origin: self.origin, url: location.href, parsed: document.readyState !== "loading" };
  for (const [name, selector] of Object.entries(request.selectors)) {
    try {
      if (selector) document.createDocumentFragment().querySelector(selector);
    } catch {
      return { ...view, badSelector: name };
    }
  }
  if (!document.body || innerWidth < 10 || innerHeight < 10) return { ...view, blank: true };

  const page = new Page(request);
  const foreign = !request.origins.includes(self.origin);
  const candidate = findForm(page, request.passwordSent);
  const interlude = foreign || window !== top ? undefined : findInterlude(page, candidate, request);
  // Nothing is ever typed on a page in between, whatever its fields look like.
  const form = interlude ? undefined : candidate;
  const signOn = foreign || request.passwordSent || request.userSent ? undefined : findSignOn(page, form, request);
  const seeksForm = !request.passwordSent || request.codeOwed;
  const hasForm = form?.score >= SURE && form.step !== "user";
  const isForeignPage = foreign && window === top;
  found = {
    form,
    interlude,
    signOn: signOn?.button,
    given: page.given,
    openers: foreign || hasForm || !seeksForm ? [] : findOpeners(page, form, request),
    banner: isForeignPage || request.passwordSent ? undefined : findBannerButton(page, form),
  };
  Object.assign(view, {
    openers: found.openers.map(({ key, url, label, score }) => ({
      key,
      url,
      label,
      sure: score >= SURE,
      faint: score < 2,
      named: says.logIn(plain(label)) || Boolean(request.selectors.open),
    })),
    banner: Boolean(found.banner),
    humanCheck: hasHumanCheck(page, form, foreign && window !== top),
    blank: !page.buttons.length && !page.fields.length && textOf(document.body).length < 40,
    logInPage: says.logIn(routeOf(location)),
    title: document.title,
    scripted: document.scripts.length > 0,
    message: errorText(page),
    logOut: offersLogOut(page),
    closed: page.buttons.length < 6 && says.closed(plain(textOf(document.body, 400))),
    hasPassword: page.inputs.some((input) => input.type === "password"),
    signOn: signOn && { labels: signOn.labels, choice: signOn.choice, listed: signOn.listed },
    interlude: interlude && { kind: interlude.kind, choice: interlude.choice, labels: interlude.labels },
  });
  if (!form) return view;

  const fields = [form.user, form.password].filter((field) => field && isWritable(field));
  const owner = formOf(fields.at(-1) ?? form.scope);
  const action = (form.submit && addressOf(form.submit, "formaction")) ?? (owner && addressOf(owner, "action"));
  return {
    ...view,
    step: form.step,
    sure: form.score >= SURE,
    likely: form.score >= (view.logInPage ? 2 : 1), // on more evidence than the page's address
    hasUser: fields.includes(form.user),
    boxes: form.boxes?.length > 1 ? slotsOf(form).length : form.boxes?.length,
    action: action?.origin ?? "",
    filled: fields.every((field) => typed.get(field) === field.value),
    button: !form.submit ? "" : isDisabled(form.submit) ? "disabled" : "ready",
    // A form that is still sliding or fading in may not show its button yet.
    arriving:
      !form.submit &&
      lineage(form.password ?? form.user ?? form.boxes[0]).some(
        (e) => e.getAnimations().length || getComputedStyle(e).opacity === "0",
      ),
    mayGrow: form.step === "user" && (form.awaitsPassword || !form.submit),
    missing: missingFields(page, form),
    rejected: showsError(page, form),
    heldBack,
  };
}

// Some pages keep an empty field read-only until it has the focus, against autofill.
const isWritable = (field) => !field.disabled && !(field.readOnly && field.value && !typed.has(field));

function takeFocus(field) {
  field.focus();
  return field.isConnected && field.getRootNode().activeElement === field;
}

// edit changes a field as typing does, unless a listener has taken the focus elsewhere.
function edit(field, inputType, command, data) {
  const allowed = field.dispatchEvent(
    new InputEvent("beforeinput", { bubbles: true, cancelable: true, composed: true, inputType, data }),
  );
  if (allowed && field.getRootNode().activeElement === field) document.execCommand(command, false, data);
}

// fill types into the user or the password field. The origin is checked and the
// text goes in within one task, so nothing can navigate in between.
function fill({ role, text, origins }) {
  const field = found.form?.[role];
  if (!origins.includes(self.origin) || !field || !takeFocus(field)) return false;
  if (role === "password") holdBackPlainSubmit(field);
  // Frameworks ignore an input event that leaves the value as it was.
  field.select();
  if (field.value) edit(field, "deleteContentBackward", "delete", null);
  edit(field, "insertText", "insertText", text);
  // A page may tidy a user name as it is typed. A password must arrive whole.
  if (role === "password" ? field.value !== text : !field.value) {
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
  (root === document ? window : root)?.addEventListener("submit", onSubmit);
}

function onSubmit(event) {
  const method = event.submitter?.getAttribute("formmethod") ?? event.target.getAttribute("method") ?? "get";
  if (
    event.defaultPrevented ||
    method.toLowerCase() !== "get" ||
    /^javascript:/i.test(attributes(event.target, "action"))
  )
    return;
  event.preventDefault();
  heldBack = true;
}

// prepare ticks "remember me", and fills in the fields that the site file has values for.
function prepare() {
  const box = found.form?.tick;
  if (box && !isTicked(box) && !isDisabled(box)) click(box);
  fillGiven(found.given);
  return true;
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
  if (index > slots.indexOf(box) && box.getRootNode().activeElement === box) return true;
  // Some rows keep the focus on a box of their own choice.
  if (!takeFocus(box) && !boxes.includes(box.getRootNode().activeElement)) return false;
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
    if (byKey && is(form.submit, "button, input") && takeFocus(form.submit)) return "enter";
    click(form.submit);
    return "pressed";
  }
  // On the user step even a hidden one is at fault: it would send an empty password.
  const other = walk().some(
    (e) =>
      e.type === "submit" &&
      e.form &&
      e.form === field.form &&
      (form.step === "user" ? form.awaitsPassword : isShown(e)),
  );
  return !other && takeFocus(field) ? "enter" : "";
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
  const onTop = (link) => (closest(link, "header, nav") ? 0 : 1);
  const urls = walk()
    .filter((element) => is(element, "a[href]:not([download])"))
    .sort((a, b) => onTop(a) - onTop(b))
    .flatMap((link) => {
      const url = addressOf(link, "href");
      const text = url?.origin === self.origin && `${labelOf(link)} ${routeOf(url)}`;
      return text && !says.signUp(text) && !says.forgot(text) && !says.logOut(text)
        ? [url.origin + url.pathname + url.search]
        : [];
    });
  return [...new Set(urls)];
}

// folderPrefixes returns how the site begins the names of its own folders: "acme-" if a script is in /acme-static/.
function folderPrefixes() {
  const urls = [...document.querySelectorAll("script[src], link[href]")].map(
    (e) => addressOf(e, "src") ?? addressOf(e, "href"),
  );
  const prefixes = urls
    .filter((url) => url?.origin === self.origin)
    .map((url) => url.pathname.match(/\/([a-z]{2,8}[-_])[a-z]+\//)?.[1]);
  return [...new Set(prefixes.filter(Boolean))].slice(0, 2);
}

function closeBanner() {
  if (!found.banner?.isConnected) return false;
  const label = labelOf(found.banner);
  (says.manage(label) && !says.decline(label) && !says.save(label) ? unfolded : pressed).add(found.banner);
  click(found.banner);
  return true;
}

const ownOrigin = () => self.origin;

// mask blacks out the secret fields, and any text in which the page repeats a secret.
function mask(secrets) {
  const holdsSecret = (text) => secrets.some((secret) => text.includes(secret));
  for (const element of walk()) {
    const secret =
      is(element, "input, textarea") &&
      (isPassword(element) || holdsSecret(element.value) || (typed.has(element) && typed.get(element) === undefined));
    if (secret) {
      const black = {
        transition: "none",
        color: "#000",
        "-webkit-text-fill-color": "#000",
        background: "#000",
        opacity: "1",
        filter: "brightness(0)",
      };
      for (const [name, value] of Object.entries(black)) element.style.setProperty(name, value, "important");
    }
    for (const node of childrenOf(element)) {
      if (node instanceof Text && holdsSecret(node.data))
        node.data = secrets.reduce((text, s) => text.replaceAll(s, "█████"), node.data);
    }
  }
  return true;
}

// Go is told of the first change at once, and of a stream of them a few times a second.
{
  let resting = false;
  let missed = false;
  const report = () => {
    missed = resting;
    if (resting) return;
    resting = true;
    globalThis.pageChanged?.("");
    setTimeout(() => {
      resting = false;
      if (missed) report();
    }, 50);
  };
  new MutationObserver(report).observe(document, { subtree: true, childList: true, attributes: true });
  document.addEventListener("readystatechange", () => globalThis.pageChanged?.(""));
}
