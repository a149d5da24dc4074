// Telling whether a page wants proof that a person is there.

// A text of this many characters is prose, and no challenge.
const PROSE_LENGTH = 120;
// A text of this many characters or fewer says nothing.
const SCRAP_LENGTH = 3;

// hasHumanCheck looks for a check that wants a person. One that only scores the
// visit out of sight is left for the site's answer to speak of, and so is one
// that guards some other form.
function hasHumanCheck(page, form, foreign) {
  const isCheck = (element) => {
    if (asksForProof(element, form)) return true;
    return !foreign && isCheckWidget(page, element, form);
  };
  return page.elements.some((element) => isCheck(element) && !guardsOtherForm(page, element, form));
}

function guardsOtherForm(page, element, form) {
  const owner = closest(element, "form");
  if (!owner) return false;
  if (form && within(owner, form.scope)) return false;
  return page.fieldsIn(owner).some((field) => field !== element && !says.humanCheck(meaningOf(field)));
}

// asksForProof reports whether an element's own words ask for proof, or set a sum in the form.
function asksForProof(element, form) {
  const own = ownTextOf(element);
  const text = `${own.length < PROSE_LENGTH ? own : ""} ${attributes(element, "aria-label", "placeholder")}`;
  if (text.length <= SCRAP_LENGTH) return false;
  const setsSum = form && /\b\d\d? ?[-+×*] ?\d\d? ?[=?]/.test(text) && within(form.scope, element);
  if (!setsSum && !says.proveHuman(plain(text))) return false;
  return !closest(element, "a[href], article") && isShown(element);
}

// isCheckWidget reports whether an element's markup is that of a check that a person can see.
function isCheckWidget(page, element, form) {
  const isRobotBox = is(element, CHECKBOX) && says.robot(checkboxMeaning(element));
  if (isRobotBox) return checkboxesIn(page, parentOf(element)).length > 0;
  const isChallengeFrame = is(element, "iframe") && /challenge/i.test(attributes(element, "src", "title"));
  if (isChallengeFrame && isShown(element)) return true;

  const written = attributes(element, "id", "class", "name", "src", "title", "alt", "placeholder");
  const names = `${element.localName} ${written}`;
  const hasSiteKey = element.hasAttribute("data-sitekey");
  if (!hasSiteKey && !namesCheck(names)) return false;
  if (/size=invisible/.test(names) || closest(element, ".grecaptcha-badge, [data-size=invisible]")) return false;
  if (is(element, "button, a, p, small, form, body, html, input[type=submit]")) return false;
  if (form && within(element, form.scope)) return false;
  if (form && isPuzzleForOtherWay(page, element, form)) return false;

  // A widget's place is empty until its script has drawn it.
  if (hasSiteKey) return element.checkVisibility({ visibilityProperty: true });
  return isShown(element) && !/protected by|privacy/i.test(textOf(element));
}

// namesCheck tries a cheap pattern first, because it is given the names of every element.
function namesCheck(names) {
  return /captcha|turnstile|altcha|geetest|arkose|challenge|human|bot/i.test(names) && says.humanCheck(plain(names));
}

// A puzzle that is printed as text needs a field for its answer. With none, it is for another way in.
function isPuzzleForOtherWay(page, element, form) {
  const isPrinted = is(element, "pre") || element.querySelector("pre");
  if (!isPrinted || element.querySelector("input, button, iframe")) return false;
  return page.fieldsIn(form.scope).every((field) => field === form.user || field === form.password);
}
