// Finding the links and buttons that lead from a page to its form.

const MAX_OPENERS = 8;
// A label longer than MAX_LABEL characters is no way in, and one longer than SHORT_LABEL counts for less.
const MAX_LABEL = 80;
const SHORT_LABEL = 30;
// An opener that is hidden, or that leads to an origin that is not listed, scores this at most.
const UNSURE_OPENER = 3;
// An opener that scores less than this is only a guess.
const FAINT_OPENER = 2;
// This is the score of an opener that the site file names.
const CHOSEN_OPENER = 10;

// findOpeners returns the links and buttons that may lead to the form, best first.
// From the user step on, only a switch to the password counts.
function findOpeners(page, form, request) {
  return rateOpeners(page, form, request)
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_OPENERS)
    .map(describeOpener);
}

function rateOpeners(page, form, { origins, providers, userSent }) {
  const afterUser = userSent || form?.score >= SURE;
  const isAtStart = !afterUser && !page.codeOwed;
  const chosen = isAtStart ? page.chosen("open") : undefined;
  if (chosen) return chosen.map((element) => ({ element, score: CHOSEN_OPENER }));

  const rated = page.allButtons.map((element) => {
    const sendsForm = element === form?.submit && form.step !== "code";
    return { element, score: sendsForm ? 0 : rateOpener(page, element, { origins, providers, afterUser }) };
  });
  const needsLastResort = isAtStart && !form && !rated.some(({ score }) => score > 0);
  return needsLastResort ? lastResort(page) : rated;
}

function describeOpener({ element, score }) {
  const url = addressOf(element, "href")?.href ?? "";
  const key = url || `${element.localName} ${labelOf(element)} ${namesOf(element)}`;
  return { element, score, url, label: captionOf(element), key };
}

const withoutFragment = (url) => url.origin + url.pathname + url.search;

// readOpener gathers what a button is rated by. "here" is set for a link within the page.
function readOpener(page, button) {
  const url = addressOf(button, "href");
  const here = Boolean(url) && withoutFragment(url) === withoutFragment(location);
  let route = "";
  // Of a link within the page, only the fragment says anything.
  if (here) route = plain(url.hash.split("?")[0]);
  else if (url) route = routeOf(url);
  const shown = page.buttons.includes(button);
  return { button, url, here, route, shown, label: labelOf(button), names: markupOf(button) };
}

function rateOpener(page, button, { origins, providers, afterUser }) {
  const opener = readOpener(page, button);
  const { url, route, shown, label, names } = opener;
  if (opensNothing(opener) || isNoWayIn(page, opener)) return 0;
  if (page.codeOwed) return shown && says.authenticator(`${label} ${names}`) ? SURE : 0;

  if (offersOtherWay(button) || says.provider(route)) return 0; // These are left to signon.js.
  const onlySignsUp = says.signUp(`${label} ${route}`) && !says.logIn(label);
  if (onlySignsUp || says.otherField(label)) return 0;

  const byPassword = says.password(label) && !says.aside(label.replace(/another|different/, ""));
  if (afterUser) return byPassword && shown ? SURE : 0;

  let score = rateSignInHints(opener, providers);
  const mayPickMethod = !url || opener.here || score > 0;
  if (mayPickMethod) {
    if (byPassword) score += 5;
    else if (says.withOther(label) || /^(use )?e ?mail$/.test(label)) score += 4;
  }
  const isForeign = url && !origins.includes(url.origin);
  if (isForeign) return Math.min(score, UNSURE_OPENER) * (shown ? 1 : 0.5);
  if (score > 0) return shown ? score : Math.min(score, UNSURE_OPENER);
  return rateAsMenu(opener);
}

// opensNothing reports whether a button cannot be used, or would show no new page or panel.
function opensNothing({ button, url, here, shown }) {
  if (here && url.hash === location.hash) return true;
  if (!shown && !url) return true;
  return isDisabled(button) || is(button, "[aria-selected=true], [aria-expanded=true], [open] > summary, [download]");
}

// isNoWayIn reports whether a button is for something else, at whichever step.
function isNoWayIn(page, { button, route, label }) {
  if (label.length > MAX_LABEL) return true;
  if (says.logOut(`${label} ${route}`) || says.forgot(`${label} ${route}`)) return true;
  // The button of some other form would send it.
  const sendsFields = button.type === "submit" && button.form && page.fieldsIn(button.form).length > 0;
  return sendsFields && !says.password(label);
}

// rateSignInHints adds up what a button's label, address and markup say about signing in.
function rateSignInHints(opener, providers) {
  const { url, label, names } = opener;
  let score = 0;
  if (says.logIn(label)) score += label.length <= SHORT_LABEL ? 4 : 2;
  if (hasSignInAddress(opener) || addressesMembers(opener)) score += 4;
  if (says.logIn(names)) score += 3;
  if (providers.includes(url?.origin)) score += 3;
  return score;
}

function hasSignInAddress({ url, here, route, label }) {
  if (!url) return false;
  if (says.logIn(route) || /(^| )auth$/.test(route)) return true;
  // The query counts only for a link to another page, and only if the label has not counted already.
  return !here && says.logIn(plain(url.search)) && !says.logIn(label);
}

// addressesMembers matches a button in a sentence such as "Already have an account?".
function addressesMembers({ button, label }) {
  const sentence = `${sentenceOf(button)} ${label}`;
  return says.haveAccount(sentence) && says.account(sentence) && !says.haveNone(sentence);
}

// rateAsMenu scores a button that says nothing about signing in, but may have that behind it.
function rateAsMenu({ button, url, route, label, names }) {
  if (says.account(`${label} ${route}`)) return 1.5;
  if (url) return 0;
  if (/user|avatar|person|account/.test(`${names} ${iconOf(button)}`)) return 1.5;
  const opensMenu =
    says.menu(`${label} ${names}`) || is(button, "[aria-haspopup], [data-toggle=dropdown], [data-bs-toggle=dropdown]");
  return opensMenu && !closest(button, "form, footer") ? 1 : 0;
}

// lastResort returns the only button of a page that plainly has a form to show,
// whatever the language of its label.
function lastResort(page) {
  const buttons = page.buttons.filter((button) => mayShowForm(page, button));
  const expectsForm = says.logIn(routeOf(location)) || page.hasPasswordInput();
  return expectsForm && buttons.length === 1 ? [{ element: buttons[0], score: 1 }] : [];
}

function mayShowForm(page, button) {
  const label = labelOf(button);
  if (offersOtherWay(button)) return false;
  if (says.signUp(label) || says.otherField(label) || says.forgot(label) || says.accept(label)) return false;
  if (addressOf(button, "href") || closest(button, "form")) return false;
  return page.fieldsIn(parentOf(button)).length === 0;
}
