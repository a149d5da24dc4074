// The fields of a form other than the user name, the password and the code.

const FILLABLE =
  "select, textarea, " +
  "input:not([type=password], [type=hidden], [type=submit], [type=button], [type=image], [type=file])";

const isChoice = (field) => is(field, "[type=checkbox], [type=radio]");

// findGiven maps each field that a key of [fields] names to its value. A key is
// a field's name, id, label or placeholder.
function findGiven(elements, values) {
  const given = new Map();
  const keys = Object.keys(values);
  if (!keys.length) return given;
  for (const field of elements.filter((e) => is(e, FILLABLE) && isField(e))) {
    const fieldKeys = keysOf(field);
    const key = keys.find((k) => fieldKeys.includes(asKey(k)));
    if (key !== undefined) given.set(field, values[key]);
  }
  return given;
}

const asKey = (name) => plain(name).replaceAll(" ", "");

// keysOf returns every key that would name a field.
function keysOf(field) {
  const written = withHosts(field).flatMap((e) =>
    ["name", "id", "placeholder", "aria-label", "label"].map((name) => attributes(e, name)),
  );
  const captions = labelsOf(field).flatMap((label) => [textOf(label), ownTextOf(label)]);
  return [...written, ...captions].map(asKey).filter(Boolean);
}

function optionFor(select, value) {
  const options = [...select.options].map((option) => ({ option, caption: option.text }));
  return [...select.options].find((option) => option.value === value) ?? pickByCaption(options, value)?.option;
}

// setValue gives any kind of field its value, with the events that a person's input has.
function setValue(field, value) {
  if (isChoice(field)) setChoice(field, value);
  else setText(field, value);
}

function setChoice(field, value) {
  const isNamed = field.value === value || labelOf(field) === plain(value);
  const wanted = field.type === "radio" ? isNamed : /^(true|yes|on|1)$/i.test(value);
  // A click cannot clear a radio button.
  const clickHelps = wanted || field.type === "checkbox";
  if (wanted !== field.checked && clickHelps) click(field);
}

// setText types into a field, or picks the option of a list.
function setText(field, value) {
  const text = is(field, "select") ? optionFor(field, value)?.value : value;
  if (text === undefined || field.value === text) return;
  if (!is(field, "select") && takeFocus(field)) {
    field.select();
    edit(field, "insertText", "insertText", text);
  }
  if (field.value !== text) {
    field.value = text;
    field.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true }));
  }
  field.dispatchEvent(new Event("change", { bubbles: true, composed: true }));
}

function fillGiven(given) {
  for (const [field, value] of given) {
    if (field.isConnected && !field.disabled) setValue(field, value);
  }
}

// isNeeded goes by the markup, and else by the label: few forms work without their tenant.
function isNeeded(field) {
  if (is(field, "[required], [aria-required=true]") || captionOf(field).endsWith("*")) return true;
  return says.tenant(meaningOf(field)) && !says.optional(labelOf(field));
}

// missingFields names the fields of a form that it needs and that nothing fills in.
function missingFields(page, form) {
  const selects = page.elements
    .filter((e) => is(e, "select") && within(form.scope, e))
    .filter((select) => !page.given.has(select) && isShown(select));
  const isLeftEmpty = (field) => !field.value && !field.disabled && isNeeded(field);
  const empty = [...(form.others ?? []), ...selects].filter(isLeftEmpty);
  const lackOption = [...page.given]
    .filter(([field, value]) => is(field, "select") && !optionFor(field, value))
    .map(([field]) => field);
  return [...empty, ...lackOption].map(nameForPeople);
}

const nameForPeople = (field) => field.getAttribute("name") || field.id || captionOf(field) || "a field with no name";
