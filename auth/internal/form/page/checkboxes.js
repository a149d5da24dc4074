// Reading checkboxes, and finding the one that makes a session last.

const CHECKBOX = "input[type=checkbox], [role=checkbox], [role=switch]";

// The box is sought in this many parts: the form, and then its nearest ancestors.
const TICK_SEARCH_DEPTH = 3;

const isTicked = (box) => (box instanceof HTMLInputElement ? box.checked : box.getAttribute("aria-checked") === "true");

function checkboxesIn(page, scope) {
  const isDrawn = (box) => [box, ...(box.labels ?? []), parentOf(box)].some((e) => isShown(e));
  const boxes = page.elements
    .filter((e) => is(e, CHECKBOX) && within(scope, e))
    .filter((box) => !is(box, "[aria-hidden=true]") && isDrawn(box));
  const isNested = (box) => boxes.some((outer) => outer !== box && within(outer, box));
  return boxes.filter((box) => !isNested(box));
}

// textAround returns the text of the nearest of a box's three ancestors that has any.
function textAround(box) {
  const ancestors = lineage(box).slice(1, 4);
  return ancestors.map((e) => textOf(e)).find(Boolean) ?? "";
}

function checkboxMeaning(box) {
  const beside = labelOf(box) || plain(box.nextSibling?.textContent ?? "") || plain(textAround(box));
  return `${beside} ${namesOf(box)}`;
}

// In most languages "stay signed in" shares a word with "sign in".
const remembers = (box) => says.remember(checkboxMeaning(box)) || says.logIn(labelOf(box));

// isOtherChoice reports whether a box says that it is for something else than staying signed in.
function isOtherChoice(box) {
  const text = checkboxMeaning(box);
  if (says.otherChoice(text) || says.otherField(text)) return true;
  if (says.proveHuman(text) || says.humanCheck(text) || says.robot(text)) return true;
  return says.password(text) && !says.remember(text);
}

const isOptionalBox = (box) => box.type === "checkbox" && !box.required && !says.aside(checkboxMeaning(box));

// findTick returns the "remember me" or "trust this device" box: one that says
// so, or else a form's only box if it says nothing else.
function findTick(page, scope, selector) {
  const chosen = page.chosen(selector, { hidden: true });
  if (chosen) {
    const [element] = chosen;
    if (!element) return undefined;
    return element.control ?? checkboxesIn(page, element)[0] ?? element;
  }
  for (const part of lineage(scope).slice(0, TICK_SEARCH_DEPTH)) {
    if (page.fieldsIn(part).length > page.fieldsIn(scope).length) break;
    const all = checkboxesIn(page, part);
    const candidates = all.filter((box) => !isOtherChoice(box));
    const named = candidates.find(remembers);
    if (named) return named;
    const formHasOneBox = part === scope && all.length === 1;
    const [box] = candidates;
    if (formHasOneBox && box && isOptionalBox(box)) return box;
  }
  return undefined;
}
