// One reading of the document: its fields and buttons, and the parts that they belong to.

// A <form> with this many fields is taken for a wrapper of several forms. The
// limit is lower for a field that looks for a partner, as a password does for its user name.
const WRAPPER_FIELDS = 9;
const WRAPPER_FIELDS_WITH_PARTNER = 4;

const TITLE = "h1, h2, h3, h4, legend, [role=heading], [role=tab][aria-selected=true]";

const autocompletes = (input, token) =>
  withHosts(input).some((e) => attributes(e, "autocomplete").toLowerCase().split(" ").includes(token));
const meaningOf = (element) => `${labelOf(element)} ${namesOf(element)}`;
const formOf = (element) => element.form ?? closest(element, "form");
const isTextInput = (e) => e instanceof HTMLInputElement && /^(text|email|tel|number|password)$/.test(e.type);

// isField allows a transparent input if something is drawn for it: a floating
// label, its component, or the boxes of a code widget.
function isField(input) {
  if (is(input, "[tabindex='-1'][aria-hidden=true]") || !isShown(input, { transparent: true })) return false;
  return autocompletes(input, "one-time-code") || [...withHosts(input), ...labelsOf(input)].some((e) => isShown(e));
}

// A field keeps being the password's after the page's "show" button has changed its type.
const passwordFields = new WeakSet();
function isPassword(field) {
  const masked = field.type === "password" || getComputedStyle(field).webkitTextSecurity !== "none";
  if (masked || autocompletes(field, "current-password")) passwordFields.add(field);
  return passwordFields.has(field);
}

// Page is one reading of the document.
class Page {
  constructor({ selectors, user, codeOwed, fields }) {
    Object.assign(this, { selectors, userName: user, codeOwed });
    this.elements = walk();
    this.order = new Map(this.elements.map((element, i) => [element, i]));
    this.inputs = this.elements.filter(isTextInput);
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
    const named = this.elements.filter((e) => is(e, selector));
    return hidden ? named : named.filter((e) => isShown(e, { transparent: true }));
  }

  // chosenFields also looks inside what the selector names, for a wrapped input.
  chosenFields(name) {
    const named = this.chosen(name);
    if (!named) return undefined;
    const isWrapped = (input) => this.fields.includes(input) && named.some((e) => within(e, input));
    return this.inputs.filter((input) => named.includes(input) || isWrapped(input));
  }

  // hasPasswordInput reports whether there is a password input, shown or not.
  hasPasswordInput() {
    return this.inputs.some((input) => input.type === "password");
  }

  before(a, b) {
    return this.order.get(a) < this.order.get(b);
  }

  fieldsIn(scope) {
    return this.fields.filter((field) => within(scope, field));
  }

  // scopeOf returns the part of the page that a field belongs to: its form, or
  // else the smallest part that also holds a button and, if it can, a partner.
  scopeOf(field, partners = []) {
    const form = formOf(field);
    const tooManyFields = partners.length ? WRAPPER_FIELDS_WITH_PARTNER : WRAPPER_FIELDS;
    if (form && !this.isWrapper(form, tooManyFields)) return form;

    const line = lineage(field);
    const partner = partners.findLast((other) => this.before(other, field) && formOf(other) === form);
    const partnerDepth = partner ? line.findIndex((e) => within(e, partner)) : 0;
    const start = Math.max(0, partnerDepth);
    const maySubmit = (button) => this.before(field, button) && rateSubmit(this, button, field) > 0;
    const holdsSubmit = (part) => this.buttons.some((button) => within(part, button) && maySubmit(button));
    return line.slice(start).find((part) => part === form || holdsSubmit(part)) ?? line[Math.max(start, 1)];
  }

  // isWrapper reports whether a <form> holds more than one form does. Some frameworks wrap a whole page in one.
  isWrapper(form, tooManyFields) {
    if (form.querySelector("header, nav, footer, main")) return true;
    const fields = this.fieldsIn(form);
    const emails = fields.filter((field) => field.type === "email");
    return emails.length > 1 || fields.length >= tooManyFields;
  }

  // titleOf returns the heading that a scope stands under.
  titleOf(scope, field) {
    const heading = this.elements.findLast((e) => is(e, TITLE) && this.before(e, field) && isShown(e));
    if (!heading) return "";
    const comesBetween = (other) => !within(scope, other) && this.before(heading, other) && this.before(other, field);
    return this.fields.some(comesBetween) ? "" : plain(textOf(heading));
  }
}
