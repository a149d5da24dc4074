// The pages between the password and the session. Such a page is about one
// thing, so only a modal dialog or a page with few controls can be one. A
// member's page that merely mentions terms or has a password field is not.

// A page in between has at most MAX_CONTROLS buttons, or MAX_ENTRIES if it is a chooser.
const MAX_CONTROLS = 12;
const MAX_ENTRIES = 60;
// A page with no more buttons than this asks one question.
const FEW_BUTTONS = 3;

// These bound how much of a page's text is read. The lengths are in characters.
const MAX_SENTENCES = 80;
const MAX_SENTENCE_LENGTH = 300;
const MAX_HEADING_LENGTH = 100;
// An answer's label, and a text that is about one thing, are shorter than these.
const ANSWER_LIMIT = 50;
const ONE_TOPIC_LIMIT = 600;

const FURNITURE = "nav, footer, aside, [role=navigation], [role=contentinfo], [role=banner]";

const isContentOf = (root, element) => within(root, element) && !closest(element, FURNITURE);

// headingsOf returns the first two headings in a part of the page.
function headingsOf(page, root) {
  const isHeading = (e) => is(e, "h1, h2, h3, h4, legend, [role=heading]") && isContentOf(root, e) && isShown(e);
  return page.elements
    .filter(isHeading)
    .slice(0, 2)
    .map((e) => plain(textOf(e)));
}

function sentencesOf(elements) {
  return elements
    .filter((e) => ownTextOf(e) && !closest(e, "a, button"))
    .slice(0, MAX_SENTENCES)
    .filter((e) => isShown(e))
    .map((e) => plain(ownTextOf(e).slice(0, MAX_SENTENCE_LENGTH)));
}

// Scene is the part of a page that a person is made to deal with. With more than
// MAX_ENTRIES buttons, nothing but those is read.
class Scene {
  constructor(page) {
    const dialog = page.elements.findLast((e) => is(e, ":modal, [aria-modal=true]") && isShown(e));
    const root = dialog ?? document.body;
    const inside = (e) => isContentOf(root, e);
    const isInTopBar = (button) => !dialog && closest(button, "body > header");
    this.buttons = page.buttons.filter((button) => inside(button) && !isInTopBar(button));
    if (this.buttons.length > MAX_ENTRIES) return;

    const wantsAnswer = (field) => !field.disabled && !field.readOnly && !says.otherField(meaningOf(field));
    this.fields = page.fields.filter((field) => inside(field) && wantsAnswer(field));
    this.passwords = this.fields.filter(isPassword);
    this.boxes = checkboxesIn(page, root);
    this.inside = page.elements.filter(inside);
    this.sentences = sentencesOf(this.inside);
    this.text = this.sentences.join(" ");
    this.insists = says.must(this.text);

    const [first = "", second = ""] = headingsOf(page, root);
    // Below "Dashboard", a second heading is only one of the page's parts.
    this.isHome = says.home(first);
    const heading = this.isHome ? first : `${first} ${second}`.trim();
    this.heading = heading || this.text.slice(0, MAX_HEADING_LENGTH);
  }

  // asksOneThing reports whether the scene has few buttons, and is not a member's home page.
  asksOneThing() {
    return !this.isHome && this.buttons.length <= FEW_BUTTONS;
  }

  // button returns the first button whose label passes the test, a real button before a link.
  button(test) {
    const fitting = this.buttons.filter((button) => labelOf(button).length < ANSWER_LIMIT && test(labelOf(button)));
    return fitting.find((button) => !addressOf(button, "href")) ?? fitting[0];
  }

  // about reports whether the heading says so, or the text does and leaves no choice.
  about(test) {
    if (test(this.heading)) return true;
    return this.insists && this.text.length < ONE_TOPIC_LIMIT && test(this.text);
  }
}

const pressing = (kind, button) => button && { kind, button, choice: captionOf(button) };
const isRefusal = (label) => says.no(label) || says.decline(label) || says.logOut(label);

const isPostponement = (label) => says.later(label) && !/skip to/.test(label);

function isAboutNewPassword(text) {
  if (!says.password(text)) return false;
  return says.change(text) || says.expired(text);
}

const saysPasswordExpired = (text) => says.password(text) && says.expired(text) && !/session/.test(text);

function asksForNewPassword(scene) {
  const { passwords, fields } = scene;
  const expired = scene.sentences.some(saysPasswordExpired);
  const kind = expired ? "expired" : "newPassword";
  if (!passwords.length) {
    const orders = scene.insists || says.expired(scene.heading);
    return orders && !fields.length && isAboutNewPassword(scene.heading) ? { kind } : undefined;
  }
  const isNew = (field) => says.change(meaningOf(field)) || autocompletes(field, "new-password");
  const hasOtherFields = fields.some((field) => !isPassword(field) && !field.value);
  const wantsCurrentOnly = passwords.length === 1 && !isNew(passwords[0]);
  if (hasOtherFields || wantsCurrentOnly) return undefined;
  // In an unknown language, two password fields and nothing else are enough.
  const isAllThereIs = passwords.length > 1 && fields.length === passwords.length && scene.asksOneThing();
  return scene.about(isAboutNewPassword) || expired || isAllThereIs ? { kind } : undefined;
}

const isAboutEnrolling = (text) => says.factor(text) && says.setUp(text);

function asksToEnrol(scene) {
  if (scene.passwords.length) return undefined;
  // The page that asks for a code may well mention the app that was set up.
  if (scene.fields.length) {
    return isAboutEnrolling(scene.heading) || showsFactorKey(scene) ? { kind: "enrol" } : undefined;
  }
  const needsMore = /more information required/.test(scene.heading);
  return scene.about(isAboutEnrolling) || needsMore ? { kind: "enrol" } : undefined;
}

function showsFactorKey(scene) {
  const showsKey = says.showsKey(scene.text) || scene.inside.some((e) => is(e, "[href^='otpauth:']"));
  return showsKey && says.factor(scene.text);
}

function asksForTerms(scene, isConsent) {
  if (scene.fields.length) return undefined;
  const hasTermsBox = scene.boxes.some((box) => !isTicked(box) && says.terms(checkboxMeaning(box)));
  if (hasTermsBox) return { kind: "terms" };
  const isCookieNotice = /cookie/.test(scene.text) && !/terms/.test(scene.heading);
  if (isCookieNotice) return undefined;

  const agrees = scene.button((label) => says.agree(label) && !/invit|request/.test(label));
  const goesOn = agrees ?? scene.button((label) => says.next(label) || says.verify(label));
  const links = scene.isHome ? "" : scene.buttons.map(labelOf).join(" ");
  const byHeading = goesOn && says.terms(scene.heading);
  const byText = agrees && !isConsent && says.terms(`${scene.text} ${links}`);
  return byHeading || byText ? { kind: "terms" } : undefined;
}

function asksToStay(scene) {
  if (scene.fields.length || !says.stay(scene.heading)) return undefined;
  const yes = scene.button((label) => says.yes(label) && !isRefusal(label));
  return pressing("stay", yes ?? scene.button((label) => says.next(label) && !isRefusal(label)));
}

function asksForConsent(scene) {
  if (scene.fields.length) return undefined;
  const allow = scene.button((label) => says.allow(label) && !isRefusal(label) && !says.another(label));
  const isAboutAccess = says.grant(`${scene.text} ${plain(document.title)} ${allow ? labelOf(allow) : ""}`);
  return isAboutAccess || /consent/.test(routeOf(location)) ? pressing("consent", allow) : undefined;
}

function makesOffer(scene, { passwordSent, offersStay }) {
  if (offersStay) return undefined;
  const later = scene.button(isPostponement);
  const isOffer = says.offer(scene.heading) || says.factor(scene.heading) || says.setUp(scene.heading);
  const isAllThereIs = passwordSent && scene.asksOneThing() && !scene.fields.length;
  return isOffer || isAllThereIs ? pressing("offer", later) : undefined;
}

// asksForFields matches a page that has only fields of [fields], such as a tenant that comes first.
function asksForFields(page) {
  const [field] = page.given.keys();
  if (!field) return undefined;
  if (!formOf(field) && page.buttons.length > MAX_CONTROLS) return undefined;
  const scope = page.scopeOf(field);
  return page.fieldsIn(scope).length ? undefined : pressing("fields", findSubmit(page, scope, field, "next"));
}

// findInterlude returns the page in between that is in view, as the type "interlude" in between.go.
function findInterlude(page, form, request) {
  const isMembersPage = () => !request.passwordSent && offersLogOut(page);
  if (!form && !isMembersPage()) {
    const fields = asksForFields(page);
    if (fields) return fields;
  }
  const isPastTheDoor = request.passwordSent || request.known;
  const asksWho = form?.user && form.score >= SURE && !form.user.value;
  const isNamed = form && request.selectors[form.step];
  if (!isPastTheDoor || asksWho || isNamed) return undefined;
  return interludeOf(new Scene(page), form, request);
}

// interludeOf tries each kind of page in between, in order of precedence.
function interludeOf(scene, form, request) {
  if (scene.buttons.length > MAX_ENTRIES) return undefined;
  const chooser = asksToChoose(scene, request);
  if (chooser) return chooser;
  if (scene.buttons.length > MAX_CONTROLS) return undefined;

  const consent = request.providers.includes(self.origin) ? asksForConsent(scene) : undefined;
  const decision = asksForNewPassword(scene) ?? asksToEnrol(scene) ?? asksForTerms(scene, Boolean(consent));
  if (decision) {
    // What can be put off is only an offer. Terms are never answered, not even with a no.
    const mayPutOff = decision.kind !== "terms" && !request.offersStay;
    const later = mayPutOff ? scene.button(isPostponement) : undefined;
    return pressing("offer", later) ?? decision;
  }
  if (form?.step === "password" || form?.step === "code") return undefined;
  return asksToStay(scene) ?? consent ?? makesOffer(scene, request);
}
