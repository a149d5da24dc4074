// Reading a page as it is drawn: through shadow roots and slots.

// A form's fields hide its properties of the same name, so these go by the prototype.
const is = (element, selector) => Element.prototype.matches.call(element, selector);
const { get: childNodes } = Object.getOwnPropertyDescriptor(Node.prototype, "childNodes");

const closedRoots = new WeakMap();
const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

// adoptRoot is given the closed shadow roots, which only the browser can find.
function adoptRoot(root) {
  closedRoots.set(root.host, root);
}

// parents holds the drawn tree as of the last walk.
let parents = new WeakMap();
// These hold what has been worked out since then.
let labels = new Map();
let clips = new Map();
function once(known, element, workOut) {
  if (!known.has(element)) known.set(element, workOut(element));
  return known.get(element);
}

const parentOf = (element) => parents.get(element);

function childrenOf(node) {
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  return assigned.length ? assigned : childNodes.call(shadowOf(node) ?? node);
}

const isOpaque = (element) => ["script", "style", "template", "noscript", "head"].includes(element.localName);

// walk returns every element in drawing order.
function walk() {
  parents = new WeakMap();
  labels = new Map();
  clips = new Map();
  const elements = [];
  const visit = (element) => {
    elements.push(element);
    if (element.localName === "svg") return;
    for (const child of childrenOf(element)) {
      if (!(child instanceof Element) || isOpaque(child)) continue;
      parents.set(child, element);
      visit(child);
    }
  };
  if (document.documentElement) visit(document.documentElement);
  return elements;
}

// lineage returns an element and its ancestors, innermost first.
function lineage(element) {
  const line = [];
  for (; element; element = parentOf(element)) line.push(element);
  return line;
}

const closest = (element, selector) => lineage(element).find((e) => is(e, selector));
const within = (scope, element) => lineage(element).includes(scope);
const attributes = (element, ...names) => names.map((name) => element.getAttribute(name) ?? "").join(" ");

// best returns the item with the highest score, the first among equals.
const best = (items) => items.reduce((a, b) => (a && a.score >= b.score ? a : b), undefined);

// onlyOne returns the item of a list that has exactly one.
const onlyOne = (list) => (list.length === 1 ? list[0] : undefined);

// To be seen, an element needs MIN_SIZE pixels each way, and MIN_UNCLIPPED within what cuts it off.
const MIN_SIZE = 4;
const MIN_UNCLIPPED = 2;

// isShown reports whether a person could see an element, by scrolling at most.
// Traps for robots and the later panels of a wizard fail one of these tests.
function isShown(element, { transparent = false } = {}) {
  if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: !transparent })) return false;
  const box = element.getBoundingClientRect();
  if (box.width < MIN_SIZE || box.height < MIN_SIZE || isOffPage(box)) return false;
  for (const outer of lineage(element)) {
    if (outer === document.body) break;
    const { hidesAll, frame, isFixed } = once(clips, outer, clipOf);
    if (hidesAll) return false;
    if (outer !== element && frame && isCutOff(box, frame)) return false;
    if (isFixed) return box.left < innerWidth;
  }
  return true;
}

function isOffPage(box) {
  if (box.bottom + scrollY < 0 || box.right + scrollX < 0) return true;
  return box.left > Math.max(innerWidth, document.documentElement.scrollWidth);
}

function isCutOff(box, frame) {
  const sharedWidth = Math.min(frame.right, box.right) - Math.max(frame.left, box.left);
  return sharedWidth < MIN_UNCLIPPED || frame.height < MIN_UNCLIPPED;
}

// clipOf says how an element cuts off what is in it.
function clipOf(element) {
  const style = getComputedStyle(element);
  const cuts = style.display !== "contents" && style.display !== "inline" && /hidden|clip/.test(style.overflowX);
  return {
    hidesAll: style.clip === "rect(0px, 0px, 0px, 0px)" || style.clipPath === "inset(50%)",
    frame: cuts ? element.getBoundingClientRect() : undefined,
    isFixed: style.position === "fixed",
  };
}

// elementOver returns what a click on the middle of an element would land on.
function elementOver(element) {
  const box = element.getBoundingClientRect();
  return document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
}

const isDisabled = (element) => is(element, ":disabled") || Boolean(closest(element, "[aria-disabled=true]"));

// textOf returns the start of an element's text, less what is not drawn inside it.
function textOf(element, limit = 200) {
  let text = "";
  const drawn = element.checkVisibility();
  const visit = (node) => {
    for (const child of childrenOf(node)) {
      if (text.length > limit) return;
      if (child instanceof Text) text += child.data.replace(/\s+/g, " ");
      if (!(child instanceof Element) || isOpaque(child)) continue;
      if (drawn && !child.checkVisibility() && getComputedStyle(child).display === "none") continue;
      text += ` ${child.getAttribute("alt") ?? ""}`;
      visit(child);
      text += " ";
    }
  };
  visit(element);
  return text.trim();
}

// ownTextOf returns the text that is directly in an element.
const ownTextOf = (element) =>
  [...childrenOf(element)]
    .filter((node) => node instanceof Text)
    .map((node) => node.data)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();

// sentenceOf returns the text that a link or a button is a part of.
const sentenceOf = (element) => plain(ownTextOf(parentOf(element)).slice(0, 200));

// withHosts returns a control and the custom elements that only wrap it, which
// is where component libraries keep its name and label.
function withHosts(element) {
  const root = element.getRootNode();
  return root.host && onlyWraps(root, element) ? [element, root.host] : [element];
}

function onlyWraps(root, control) {
  if (root.querySelectorAll(control.localName).length !== 1) return false;
  const signsOfMore = control.localName === "input" ? "form" : "form, input";
  return !root.querySelector(signsOfMore);
}

function labelsOf(element) {
  const named = attributes(element, "aria-labelledby")
    .split(" ")
    .map((id) => element.getRootNode().getElementById(id));
  return [...(element.labels ?? []), ...named.filter(Boolean)];
}

// labelOf is what a person reads on or beside a control.
const labelOf = (element) => once(labels, element, readLabel);

// buttonValueOf returns the text on an <input> that is a button.
const buttonValueOf = (element) => (is(element, "input:is([type=submit], [type=button])") ? element.value : "");

function readLabel(element) {
  const parts = withHosts(element).flatMap((e) => {
    const holders = is(e, "input") ? labelsOf(e) : [...labelsOf(e), e];
    const texts = holders.map((holder) => textOf(holder));
    return [...texts, buttonValueOf(e), attributes(e, "aria-label", "placeholder", "title", "label", "alt")];
  });
  const distinct = new Set(parts.map((part) => part.trim()));
  return plain([...distinct].join(" "));
}

// captionOf is a control's label as it is written, for a person to read.
function captionOf(element) {
  const own = is(element, "input, select, textarea") ? "" : textOf(element);
  const labelTexts = labelsOf(element).map((label) => textOf(label));
  const names = ["aria-label", "placeholder", "title", "alt"].map((name) => element.getAttribute(name));
  const caption = [own, buttonValueOf(element), ...labelTexts, ...names].find((text) => text?.trim());
  return (caption ?? "").replace(/\s+/g, " ").trim();
}

// pickByCaption returns the one item that has this caption, or else the one whose caption holds its words.
function pickByCaption(items, wanted) {
  const words = plain(wanted);
  const isExact = ({ caption }) => caption.toLowerCase() === wanted.toLowerCase();
  const hasSameWords = ({ caption }) => plain(caption) === words;
  const holdsWords = ({ caption }) => ` ${plain(caption)} `.includes(` ${words} `);
  return items.find(isExact) ?? onlyOne(items.filter(hasSameWords)) ?? onlyOne(items.filter(holdsWords));
}

// namesOf is what the page's author calls an element, which is often English
// whatever the page's language.
function namesOf(element) {
  const names = withHosts(element).map((e) =>
    attributes(e, "id", "name", "data-testid", "data-test", "data-action", "data-provider", "formcontrolname"),
  );
  return withoutHashes(plain(names.join(" ")));
}

// Generated names, such as "css-3go7", would now and then spell a short word.
const withoutHashes = (text) => text.replace(/\b(?!2fa\b)[a-z]*\d+[a-z]\w*/g, "");
const classesOf = (element) => withoutHashes(plain(attributes(element, "class")));

// markupOf is an element's names and its classes.
const markupOf = (element) => `${namesOf(element)} ${classesOf(element)}`;

// iconOf is what the picture on a button is called.
function iconOf(element) {
  const pictures = [...element.querySelectorAll("svg, use, i, img, span")].slice(0, 4);
  const names = pictures.map((e) => attributes(e, "class", "href", "src", "data-icon", "data-testid"));
  return plain(names.join(" "));
}

// addressOf returns the URL in an attribute, if it leads anywhere.
function addressOf(element, name) {
  const value = element.getAttribute(name)?.trim();
  const url = value && value !== "#" ? URL.parse(value, document.baseURI) : null;
  return url?.protocol.startsWith("http") ? url : null;
}

const routeOf = (url) => plain(url.pathname + " " + url.hash.split("?")[0]);

const BUTTON =
  "button, a, summary, input:is([type=submit], [type=button], [type=image]), " +
  "[role=button], [role=tab], [role=link], [role=menuitem]";

// A plain element with more children than this is a panel, and no button.
const MAX_BUTTON_CHILDREN = 3;

// isButton includes the plain elements that pages dress up as buttons.
function isButton(element) {
  if (is(element, BUTTON)) return !shadowOf(element)?.querySelector("button, a");
  return isDressedAsButton(element);
}

function isDressedAsButton(element) {
  if (!is(element, "div, span, li, p, label")) return false;
  if (element.control || element.childElementCount > MAX_BUTTON_CHILDREN) return false;
  if (element.querySelector("a, button, input")) return false;
  if (closest(element, "a, button, [role=button], [role=checkbox]")) return false;
  if (element.hasAttribute("onclick")) return true;
  const hasPointer = (e) => e && getComputedStyle(e).cursor === "pointer";
  return hasPointer(element) && !hasPointer(parentOf(element));
}

// click goes to the element itself and not to a point on the screen, so that it
// cannot land on anything else that moves in between.
function click(element) {
  const box = element.getBoundingClientRect();
  const event = {
    bubbles: true,
    cancelable: true,
    composed: true,
    view: window,
    detail: 1,
    isPrimary: true,
    pointerType: "mouse",
    pointerId: 1,
    clientX: box.left + box.width / 2,
    clientY: box.top + box.height / 2,
  };
  element.dispatchEvent(new PointerEvent("pointerdown", { ...event, buttons: 1 }));
  const mayFocus = element.dispatchEvent(new MouseEvent("mousedown", { ...event, buttons: 1 }));
  if (mayFocus) element.focus({ preventScroll: true });
  element.dispatchEvent(new PointerEvent("pointerup", event));
  element.dispatchEvent(new MouseEvent("mouseup", event));
  element.dispatchEvent(new PointerEvent("click", event));
}
