// Finding the form of each step: the user name, the password, the one-time code.
//
// A form is { step, score, scope, user, password, boxes, submit, tick }. A
// score of SURE or more is acted on at once; one below zero is no sign-in form.
const SURE = 4;

const autocompletes = (input, token) =>
  withHosts(input).some((e) => attributes(e, "autocomplete").toLowerCase().split(" ").includes(token));
const meaningOf = (element) => `${labelOf(element)} ${namesOf(element)}`;
const formOf = (element) => element.form ?? closest(element, "form");

// isField allows a transparent input if something is drawn for it: a floating
// label, its component, or the boxes of a code widget.
function isField(input) {
  if (is(input, "[tabindex='-1'][aria-hidden=true]") || !isShown(input, { transparent: true })) return false;
  return autocompletes(input, "one-time-code") || [...withHosts(input), ...labelsOf(input)].some((e) => isShown(e));
}

// Page is one reading of the document.
class Page {
  constructor({ selectors, user, codeOwed, fields }) {
    Object.assign(this, { selectors, userName: user, codeOwed });
    this.elements = walk();
    this.order = new Map(this.elements.map((element, i) => [element, i]));
    this.inputs = this.elements.filter(
      (e) => e instanceof HTMLInputElement && /^(text|email|tel|number|password)$/.test(e.type),
    );
    // A field that the site file fills in is neither the user's nor a sign of another kind of form.
    this.given = findGiven(this.elements, fields ?? {});
    this.fields = this.inputs.filter((input) => isField(input) && !this.given.has(input));
    this.allButtons = this.elements.filter(isButton);
    this.buttons = this.allButtons.filter((button) => isShown(button));
  }

  // chosen returns what the site file's selector names, or undefined without one.
  chosen(name, { hidden = false } = {}) {
    const selector = this.selectors[name];
    if (!selector) return undefined;
    return this.elements.filter((e) => is(e, selector) && (hidden || isShown(e, { transparent: true })));
  }

  // chosenFields also looks inside what the selector names, for a wrapped input.
  chosenFields(name) {
    const named = this.chosen(name);
    return (
      named &&
      this.inputs.filter(
        (input) => named.includes(input) || (this.fields.includes(input) && named.some((e) => within(e, input))),
      )
    );
  }

  before(a, b) {
    return this.order.get(a) < this.order.get(b);
  }

  // scopeOf returns the part of the page that a field belongs to: its form, or
  // else the smallest part that also holds a button and, if it can, a partner.
  scopeOf(field, partners = []) {
    const form = formOf(field);
    // Some frameworks wrap a whole page in one form.
    if (
      form &&
      !form.querySelector("header, nav, footer, main") &&
      this.fieldsIn(form).filter((f) => f.type === "email").length < 2 &&
      this.fieldsIn(form).length < (partners.length ? 4 : 9)
    )
      return form;
    const line = lineage(field);
    const partner = partners.findLast((other) => this.before(other, field) && formOf(other) === form);
    const start = Math.max(0, partner ? line.findIndex((e) => within(e, partner)) : 0);
    const acts = (button) => this.before(field, button) && rateSubmit(this, button, field) > 0;
    return (
      line.slice(start).find((e) => e === form || this.buttons.some((b) => within(e, b) && acts(b))) ??
      line[Math.max(start, 1)]
    );
  }

  fieldsIn(scope) {
    return this.fields.filter((field) => within(scope, field));
  }

  // titleOf returns the heading that a scope stands under.
  titleOf(scope, field) {
    const heading = this.elements.findLast(
      (e) =>
        is(e, "h1, h2, h3, h4, legend, [role=heading], [role=tab][aria-selected=true]") &&
        this.before(e, field) &&
        isShown(e),
    );
    const parted =
      heading && this.fields.some((f) => !within(scope, f) && this.before(heading, f) && this.before(f, field));
    return heading && !parted ? plain(textOf(heading)) : "";
  }
}

// purposeOf is what the markup around a form says that it is for.
function purposeOf(scope) {
  const action = addressOf(scope, "action");
  const around = lineage(scope)
    .slice(0, 3)
    .filter((e) => !is(e, "body, html"));
  return `${around.map((e) => plain(attributes(e, "id", "name", "class", "aria-label", "role", "data-testid"))).join(" ")} ${action ? routeOf(action) : ""}`;
}

// offersOtherWay reports whether a button signs in by something else than a password.
function offersOtherWay(button) {
  const label = labelOf(button);
  if (says.provider(meaningOf(button)) || says.noPassword(label)) return true;
  return says.withOther(label) && !says.user(label.replace(/log ?in/g, "")) && !says.password(label);
}

function rateSubmit(page, button, field) {
  const label = labelOf(button);
  const names = namesOf(button);
  if (
    is(button, "[role=tab], [role=checkbox], [role=switch], [type=reset], [aria-pressed], summary") ||
    addressOf(button, "href")
  )
    return -1;
  if (
    offersOtherWay(button) ||
    says.forgot(label) ||
    says.logOut(label) ||
    says.aside(label) ||
    (!label && says.aside(`${names} ${classesOf(button)}`))
  )
    return -1;
  const form = formOf(button);
  if (form && form !== formOf(field)) return -1;
  // "Already a member? Log in" leads away from the form that it stands in.
  const sends =
    withHosts(button).some((e) => e.getAttribute("type") === "submit") ||
    Boolean(button.form && /submit|image/.test(button.type));
  if (
    !sends &&
    (says.haveAccount(label) || /\?|？/.test(ownTextOf(parentOf(button))) || says.haveAccount(sentenceOf(button)))
  )
    return -1;

  let score = page.before(field, button) ? 1 : -3;
  if (withHosts(button).some((e) => e.getAttribute("type") === "submit")) score += 3;
  else if (sends) score += 1;
  if (says.logIn(label)) score += 6;
  else if (says.signUp(label) || says.otherField(label))
    return 0.5; // it tells what the form is for, if there is no other
  else if (says.next(label) || says.verify(label)) score += 3;
  if (says.logIn(names) || says.next(names)) score += 2;
  else if (says.signUp(names) || says.forgot(names)) score -= 3;
  if (/primary/.test(classesOf(button))) score += 1;
  if (is(button, "a, span, p")) score -= 0.25;

  // An icon within the field's own line shows or clears what was typed.
  const [a, b] = [button.getBoundingClientRect(), field.getBoundingClientRect()];
  if (a.width < 64 && a.top < b.bottom && a.bottom > b.top && score < 4) return sends ? Math.min(score, 0.75) : -1;
  return score + Math.min(a.width, 400) / 1000;
}

function findSubmit(page, scope, field, selector) {
  const chosen = page.chosen(selector);
  if (chosen) return chosen[0] && (page.buttons.find((b) => shadowOf(chosen[0]) && within(chosen[0], b)) ?? chosen[0]);
  // A dialog often keeps its buttons in a footer outside the form. Some toolkits put many boxes in between,
  // and that far out only a button that says "log in" and comes after the field counts.
  for (const [depth, part] of lineage(scope).slice(0, 12).entries()) {
    if (part !== scope && page.fieldsIn(part).length > page.fieldsIn(scope).length) break;
    const rated = page.buttons
      .filter((button) => within(part, button) || (button.form && button.form === field.form))
      .map((button) => ({ button, score: rateSubmit(page, button, field) }));
    const top = best(rated);
    const least = within(scope, top?.button) ? 0 : depth < 4 ? 2 : 6.5;
    if (top?.score > least) return top.button;
  }
  return undefined;
}

const CHECKBOX = "input[type=checkbox], [role=checkbox], [role=switch]";
const isTicked = (box) => (box instanceof HTMLInputElement ? box.checked : box.getAttribute("aria-checked") === "true");

function checkboxesIn(page, scope) {
  const drawn = (box) => [box, ...(box.labels ?? []), parentOf(box)].some((e) => isShown(e));
  const boxes = page.elements.filter(
    (e) => is(e, CHECKBOX) && within(scope, e) && !is(e, "[aria-hidden=true]") && drawn(e),
  );
  return boxes.filter((box) => !boxes.some((outer) => outer !== box && within(outer, box)));
}

function checkboxMeaning(box) {
  const beside =
    labelOf(box) ||
    plain(box.nextSibling?.textContent ?? "") ||
    plain(
      lineage(box)
        .slice(1, 4)
        .map((e) => textOf(e))
        .find(Boolean) ?? "",
    );
  return `${beside} ${namesOf(box)}`;
}

// In most languages "stay signed in" shares a word with "sign in".
const remembers = (box) => says.remember(checkboxMeaning(box)) || says.logIn(labelOf(box));

// findTick returns the "remember me" or "trust this device" box: one that says
// so, or else a form's only box if it says nothing else.
function findTick(page, scope, selector) {
  const chosen = page.chosen(selector, { hidden: true });
  if (chosen) return chosen[0] && (chosen[0].control ?? checkboxesIn(page, chosen[0])[0] ?? chosen[0]);
  const other = (text) =>
    says.otherChoice(text) ||
    says.proveHuman(text) ||
    says.humanCheck(text) ||
    says.robot(text) ||
    says.otherField(text) ||
    (says.password(text) && !says.remember(text));
  for (const part of lineage(scope).slice(0, 3)) {
    if (page.fieldsIn(part).length > page.fieldsIn(scope).length) break;
    const all = checkboxesIn(page, part);
    const boxes = all.filter((box) => !other(checkboxMeaning(box)));
    const named = boxes.find(remembers);
    if (named) return named;
    const [only] = part === scope && all.length === 1 ? boxes : [];
    if (only?.type === "checkbox" && !only.required && !says.aside(checkboxMeaning(only))) return only;
  }
  return undefined;
}

function rateUser(page, field) {
  const meaning = meaningOf(field);
  if (isPassword(field) || is(field, "[role=searchbox], [name=q]") || closest(field, "search, [role=search]"))
    return -1;
  if (autocompletes(field, "username")) return 6;
  if (says.tenant(meaning) && !says.user(meaning) && field.type !== "email") return 0.25;
  if (says.otherField(meaning) || says.humanCheck(meaning) || autocompletes(field, "one-time-code")) return -1;
  const email = field.type === "email" || autocompletes(field, "email");
  if (field.defaultValue && field.defaultValue !== page.userName && !typed.has(field) && !email) return 0.5; // a workspace, say
  return 1 + (email ? (page.userName.includes("@") ? 3 : 1) : 0) + (says.user(meaning) ? 2 : 0);
}

// A field keeps being the password's after the page's "show" button has changed its type.
const passwordFields = new WeakSet();
function isPassword(field) {
  const masked = field.type === "password" || getComputedStyle(field).webkitTextSecurity !== "none";
  if (masked || autocompletes(field, "current-password")) passwordFields.add(field);
  return passwordFields.has(field);
}

// rateContext weighs what a form's button, heading and markup say it is for.
function rateContext(page, scope, field, submit) {
  const weigh = (text, weight) => {
    const against = says.signUp(text) || says.otherField(text);
    return says.logIn(text) ? (against ? 0 : weight) : against ? -1.5 * weight : 0;
  };
  return (
    weigh(submit ? labelOf(submit) : "", 4) +
    weigh(page.titleOf(scope, field), 2) +
    weigh(purposeOf(scope), 2) +
    weigh(routeOf(location), 1)
  );
}

// Some pages stack their sign-up and sign-in forms, and slide one over the other.
function liesUnderAnotherForm(page, field, scope) {
  const box = field.getBoundingClientRect();
  const hit = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
  const over = hit && lineage(hit).findLast((e) => !within(e, scope) && !within(scope, e));
  return Boolean(over) && page.fieldsIn(over).some(isPassword);
}

function passwordForm(page, password) {
  const users = page.fields.filter((field) => rateUser(page, field) > 0);
  const scope = page.scopeOf(password, users);
  const fields = page.fieldsIn(scope);
  // The nearest field before the password wins a tie.
  const rated = users
    .filter((field) => fields.includes(field) && (page.before(field, password) || !says.code(meaningOf(field))))
    .reverse()
    .map((field) => ({ field, score: rateUser(page, field) - (page.before(field, password) ? 0 : 10) }));
  const chosenUser = page.chosenFields("user");
  const user = chosenUser ? chosenUser[0] : best(rated)?.field;
  const submit = findSubmit(page, scope, password, "submit");
  const others = fields.filter(
    (field) =>
      field !== user && field !== password && !says.otherField(meaningOf(field)) && !says.code(meaningOf(field)),
  );

  let score = 1 + rateContext(page, scope, password, submit);
  if (autocompletes(password, "current-password")) score += 4;
  // Some sign-in forms say "new-password" to stop autofill, and those tend to try other means too.
  const fightsAutofill = password.readOnly || typed.has(password) || autocompletes(scope, "off");
  // Nobody signs up with a password alone.
  const title = page.titleOf(scope, password);
  const alone = fields.length === 1 && !says.change(title) && !says.forgot(title);
  if (alone && says.password(meaningOf(password))) score += 1;
  if (autocompletes(password, "new-password") && !alone) score -= fightsAutofill ? 2 : 4;
  if (says.signUp(namesOf(password))) score -= 4;
  if (says.newPassword(labelOf(password))) score -= 8;
  if (liesUnderAnotherForm(page, password, scope)) score -= 6;
  score -= 8 * others.filter(isPassword).length + 2 * others.filter((field) => !says.tenant(meaningOf(field))).length;
  if (
    page.buttons.some(
      (button) => within(scope, button) && says.forgot(`${labelOf(button)} ${plain(attributes(button, "href"))}`),
    )
  )
    score += 2;
  const boxes = checkboxesIn(page, scope);
  if (boxes.some(remembers)) score += 2;
  else if (boxes.some((box) => box.required || says.accept(checkboxMeaning(box)))) score -= 1; // terms of use
  if (page.selectors.password || (user === chosenUser?.[0] && user)) score = Math.max(score, 0) + SURE;
  return { step: "password", score, scope, user, password, submit, others, tick: findTick(page, scope, "remember") };
}

// userForm rates a lone field as the first of two steps. Unlike a password
// field it proves nothing by being there: most lone email fields want subscribers.
function userForm(page, user) {
  const scope = page.scopeOf(user);
  const submit = findSubmit(page, scope, user, "next");
  const form = { step: "user", scope, user, submit, tick: findTick(page, scope, "remember") };
  if (page.selectors.user) return { ...form, score: SURE };

  form.others = page.fieldsIn(scope).filter((field) => field !== user);
  const others = form.others.filter((field) => !says.tenant(meaningOf(field)));
  const buttons = page.buttons.filter((button) => within(scope, button));
  const mailsInstead =
    !submit && buttons.some((button) => says.noPassword(labelOf(button)) || says.forgot(labelOf(button)));
  const title = page.titleOf(scope, user);
  if (
    others.some((field) => !field.disabled) ||
    scope.querySelector("textarea") ||
    mailsInstead ||
    says.forgot(title) ||
    says.otherField(title) ||
    (says.otherField(plain(textOf(scope))) && !says.logIn(plain(textOf(scope))) && !autocompletes(user, "username"))
  ) {
    return { ...form, score: -1 };
  }
  let score = Math.min(rateUser(page, user), 3) - 3 + rateContext(page, scope, user, submit);
  if (autocompletes(user, "username") || autocompletes(user, "webauthn")) score += 4;
  form.awaitsPassword = page.inputs.some((input) => input.type === "password" && within(scope, input));
  if (form.awaitsPassword) score += 4;
  if (submit && says.next(labelOf(submit))) score += 1;
  if (closest(user, "footer, aside, [role=contentinfo], [role=complementary]")) score -= 4;
  return { ...form, score };
}

// capacityOf is how many characters go in one box of a row. Some rows allow two
// or six in each, to catch a paste.
const capacityOf = (box) => (box.maxLength === 3 || box.maxLength === 4 ? box.maxLength : 1);

// findBoxes returns the field, or the row of fields, for a one-time code.
function findBoxes(page) {
  const chosen = page.chosenFields("code");
  if (chosen) return chosen;
  const narrow = page.fields.filter(
    (field) => (field.maxLength > 0 && field.maxLength <= 4) || field.getBoundingClientRect().width < 80,
  );
  for (const part of narrow.length ? lineage(narrow[0]) : []) {
    const row = narrow.filter((field) => within(part, field));
    const length = row.reduce((sum, box) => sum + capacityOf(box), 0);
    if (row.length > 1 && length >= 6) return length <= 8 ? row : [];
  }
  const rated = page.fields.map((field) => {
    const meaning = meaningOf(field);
    if (autocompletes(field, "one-time-code") && !says.spareCode(namesOf(field))) return { field, score: 9 };
    if (isPassword(field) && says.password(meaning) && !says.factor(meaning) && !/one time/.test(meaning))
      return { field, score: 0 };
    if (
      field.type === "email" ||
      typed.get(field) ||
      says.otherField(meaning) ||
      says.humanCheck(meaning) ||
      says.spareCode(meaning)
    )
      return { field, score: 0 };
    const digits = field.inputMode === "numeric" || /tel|number/.test(field.type) || /0-9|\\d/.test(field.pattern);
    const score =
      (says.code(meaning) ? 2 : 0) + (digits ? 1 : 0) + (field.maxLength >= 6 && field.maxLength <= 8 ? 1 : 0);
    const alone = page.codeOwed && page.fieldsIn(page.scopeOf(field)).every((other) => other === field || other.value);
    return { field, score: score + (alone ? 2 : 0) };
  });
  const top = best(rated);
  const besidePassword = !page.codeOwed && page.fields.some((field) => isPassword(field) && field !== top?.field);
  return top?.score >= (besidePassword ? 3 : 2) ? [top.field] : [];
}

function codeForm(page) {
  const boxes = findBoxes(page);
  if (!boxes.length) return undefined;
  const scope = page.scopeOf(boxes.at(-1));
  return {
    step: "code",
    score: SURE,
    scope,
    boxes,
    submit: findSubmit(page, scope, boxes.at(-1), "verify"),
    tick: findTick(page, scope, "trust"),
  };
}

// findForm returns the page's best form for any step.
function findForm(page, passwordSent) {
  const code = codeForm(page);
  if (code && passwordSent) return code;
  const usable = (form) => form.score >= 0;
  const passwords = (page.chosenFields("password") ?? page.fields.filter(isPassword)).filter(
    (field) => !field.disabled,
  );
  const users =
    page.chosenFields("user") ??
    page.fields.filter((field) => rateUser(page, field) > 0 && !code?.boxes.includes(field));
  const byPassword = best(passwords.map((field) => passwordForm(page, field)).filter(usable));
  if (byPassword) {
    // A few forms ask for the code together with the password.
    const { scope, user, password } = byPassword;
    const together = code?.boxes.every((box) => within(scope, box) && box !== user && box !== password);
    return { ...byPassword, boxes: together ? code.boxes : undefined };
  }
  const byUser = best(
    users
      .filter((field) => !field.disabled && !(field.readOnly && field.value))
      .map((field) => userForm(page, field))
      .filter(usable),
  );
  return byUser ?? (code && { ...code, score: 0 });
}
