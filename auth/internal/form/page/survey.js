// The survey, which Go calls to learn what is on a page.

// A frame that is narrower or lower than this many pixels shows nothing.
const MIN_FRAME_SIZE = 10;
// A page with no controls is blank if it has fewer characters than this.
const BLANK_TEXT_LIMIT = 40;
// A notice of maintenance has fewer buttons than this.
const NOTICE_BUTTON_LIMIT = 6;
// A form is likely from this score on. On a login page it needs more evidence than the page's address.
const LIKELY = 1;
const LIKELY_ON_LOG_IN_PAGE = 2;

// found holds the elements of the last survey, for drive.js to act on.
let found = { form: undefined, openers: [], banner: undefined, given: new Map() };

// survey reads the page. Its result is the type "view" in view.go.
function survey(request) {
  const began = performance.now();
  return { ...readPage(request), cost: Math.round(performance.now() - began) };
}

function readPage(request) {
  const view = { origin: self.origin, url: location.href, parsed: document.readyState !== "loading" };
  const badSelector = findBadSelector(request.selectors);
  if (badSelector) return { ...view, badSelector };
  if (!document.body || innerWidth < MIN_FRAME_SIZE || innerHeight < MIN_FRAME_SIZE) return { ...view, blank: true };

  const page = new Page(request);
  const foreign = !request.origins.includes(self.origin);
  const isTop = window === top;
  const { form, interlude, signOn, openers, banner } = findParts(page, request, { foreign, isTop });
  found = { form, interlude, signOn: signOn?.button, given: page.given, openers, banner };

  Object.assign(view, {
    openers: openers.map((opener) => viewOfOpener(opener, request)),
    banner: Boolean(banner),
    humanCheck: hasHumanCheck(page, form, foreign && !isTop),
    signOn: signOn && { labels: signOn.labels, choice: signOn.choice, listed: signOn.listed },
    interlude: interlude && { kind: interlude.kind, choice: interlude.choice, labels: interlude.labels },
    ...viewOfPage(page),
  });
  if (!form) return view;
  return { ...view, ...viewOfForm(page, form, view.logInPage) };
}

// findBadSelector returns the name of the first selector that does not parse.
function findBadSelector(selectors) {
  for (const [name, selector] of Object.entries(selectors)) {
    try {
      if (selector) document.createDocumentFragment().querySelector(selector);
    } catch {
      return name;
    }
  }
  return undefined;
}

// findParts looks for each thing to act on that matters in this frame, at this point of the sign-in.
function findParts(page, request, { foreign, isTop }) {
  const { userSent, passwordSent, codeOwed } = request;
  const candidate = findForm(page, passwordSent);
  const interlude = isTop && !foreign ? findInterlude(page, candidate, request) : undefined;
  // Nothing is ever typed on a page in between, whatever its fields look like.
  const form = interlude ? undefined : candidate;

  const seeksProvider = !foreign && !passwordSent && !userSent;
  const signOn = seeksProvider ? findSignOn(page, form, request) : undefined;

  const needsForm = !passwordSent || codeOwed;
  const hasForm = form?.score >= SURE && form.step !== "user";
  const seeksOpeners = !foreign && needsForm && !hasForm;
  const openers = seeksOpeners ? findOpeners(page, form, request) : [];

  const isForeignPage = foreign && isTop;
  const seeksBanner = !isForeignPage && !passwordSent;
  const banner = seeksBanner ? findBannerButton(page, form) : undefined;
  return { form, interlude, signOn, openers, banner };
}

function viewOfOpener({ key, url, label, score }, request) {
  const named = says.logIn(plain(label)) || Boolean(request.selectors.open);
  return { key, url, label, sure: score >= SURE, faint: score < FAINT_OPENER, named };
}

function viewOfPage(page) {
  const hasControls = page.buttons.length > 0 || page.fields.length > 0;
  return {
    blank: !hasControls && textOf(document.body).length < BLANK_TEXT_LIMIT,
    logInPage: says.logIn(routeOf(location)),
    title: document.title,
    scripted: document.scripts.length > 0,
    message: errorText(page),
    logOut: offersLogOut(page),
    closed: page.buttons.length < NOTICE_BUTTON_LIMIT && says.closed(plain(textOf(document.body, 400))),
    hasPassword: page.hasPasswordInput(),
  };
}

function viewOfForm(page, form, isLogInPage) {
  const fields = [form.user, form.password].filter((field) => field && isWritable(field));
  const mayRevealPassword = form.awaitsPassword || !form.submit;
  return {
    step: form.step,
    sure: form.score >= SURE,
    likely: form.score >= (isLogInPage ? LIKELY_ON_LOG_IN_PAGE : LIKELY),
    hasUser: fields.includes(form.user),
    boxes: form.boxes?.length > 1 ? slotsOf(form).length : form.boxes?.length,
    action: actionOf(form, fields)?.origin ?? "",
    filled: fields.every((field) => typed.get(field) === field.value),
    button: stateOfButton(form.submit),
    arriving: !form.submit && isArriving(form),
    mayGrow: form.step === "user" && mayRevealPassword,
    missing: missingFields(page, form),
    rejected: showsError(page, form),
    heldBack,
  };
}

// actionOf returns the address that a form's fields are sent to, if the markup says.
function actionOf(form, fields) {
  const byButton = form.submit && addressOf(form.submit, "formaction");
  if (byButton) return byButton;
  const owner = formOf(fields.at(-1) ?? form.scope);
  return owner && addressOf(owner, "action");
}

function stateOfButton(button) {
  if (!button) return "";
  return isDisabled(button) ? "disabled" : "ready";
}

// A form that is still sliding or fading in may not show its button yet.
function isArriving(form) {
  return lineage(mainFieldOf(form)).some((e) => e.getAnimations().length || getComputedStyle(e).opacity === "0");
}
