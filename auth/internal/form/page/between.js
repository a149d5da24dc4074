// The pages between the password and the session. Such a page is about one
// thing, so only a modal dialog or a page with few controls can be one. A
// member's page that merely mentions terms or has a password field is not.

const MAX_CONTROLS = 12;
const MAX_ENTRIES = 60;
const FURNITURE = "nav, footer, aside, [role=navigation], [role=contentinfo], [role=banner]";

function headingsOf(page, root) {
  const isHeading = (e) =>
    is(e, "h1, h2, h3, h4, legend, [role=heading]") && within(root, e) && !closest(e, FURNITURE) && isShown(e);
  return page.elements
    .filter(isHeading)
    .slice(0, 2)
    .map((e) => plain(textOf(e)));
}

// Scene is the part of a page that a person is made to deal with.
class Scene {
  constructor(page) {
    const dialog = page.elements.findLast((e) => is(e, ":modal, [aria-modal=true]") && isShown(e));
    const root = dialog ?? document.body;
    const inside = (e) => within(root, e) && !closest(e, FURNITURE);
    this.page = page;
    this.root = root;
    this.isDialog = Boolean(dialog);
    this.buttons = page.buttons.filter((button) => inside(button) && (dialog || !closest(button, "body > header")));
    if (this.buttons.length > MAX_ENTRIES) return;

    this.fields = page.fields.filter(
      (field) => inside(field) && !field.disabled && !field.readOnly && !says.otherField(meaningOf(field)),
    );
    this.passwords = this.fields.filter(isPassword);
    this.boxes = checkboxesIn(page, root);
    this.inside = page.elements.filter(inside);
    const sentences = this.inside
      .filter((e) => ownTextOf(e) && !closest(e, "a, button"))
      .slice(0, 80)
      .filter((e) => isShown(e));
    this.sentences = sentences.map((e) => plain(ownTextOf(e).slice(0, 300)));
    this.text = this.sentences.join(" ");
    const [first = "", second = ""] = headingsOf(page, root);
    // Below "Dashboard", a second heading is only one of the page's parts.
    this.isHome = says.home(first);
    this.heading = this.isHome ? first : `${first} ${second}`.trim() || this.text.slice(0, 100);
    this.insists = says.must(this.text);
  }

  // button returns the first button whose label passes the test, a real button before a link.
  button(test) {
    const fitting = this.buttons.filter((button) => labelOf(button).length < 50 && test(labelOf(button)));
    return fitting.find((button) => !addressOf(button, "href")) ?? fitting[0];
  }

  // about reports whether the heading says so, or the text does and leaves no choice.
  about(test) {
    return test(this.heading) || (this.insists && this.text.length < 600 && test(this.text));
  }
}

const pressing = (kind, button) => button && { kind, button, choice: captionOf(button) };
const isRefusal = (label) => says.no(label) || says.decline(label) || says.logOut(label);

function asksForNewPassword(scene) {
  const { passwords, fields } = scene;
  const isAboutChange = (text) => says.password(text) && (says.change(text) || says.expired(text));
  const expired = scene.sentences.some((text) => says.password(text) && says.expired(text) && !/session/.test(text));
  const kind = expired ? "expired" : "newPassword";
  if (!passwords.length) {
    const orders = scene.insists || says.expired(scene.heading);
    return orders && !fields.length && isAboutChange(scene.heading) ? { kind } : undefined;
  }
  const isNew = (field) => says.change(meaningOf(field)) || autocompletes(field, "new-password");
  const hasOtherFields = fields.some((field) => !isPassword(field) && !field.value);
  if (hasOtherFields || (passwords.length === 1 && !isNew(passwords[0]))) return undefined;
  // In an unknown language, two password fields and nothing else are enough.
  const isAllThereIs =
    passwords.length > 1 && fields.length === passwords.length && !scene.isHome && scene.buttons.length <= 3;
  return scene.about(isAboutChange) || expired || isAllThereIs ? { kind } : undefined;
}

function asksToEnrol(scene) {
  const isAboutEnrolling = (text) => says.factor(text) && says.setUp(text);
  const showsKey = says.showsKey(scene.text) || scene.inside.some((e) => is(e, "[href^='otpauth:']"));
  if (scene.passwords.length) return undefined;
  // The page that asks for a code may well mention the app that was set up.
  if (scene.fields.length)
    return isAboutEnrolling(scene.heading) || (showsKey && says.factor(scene.text)) ? { kind: "enrol" } : undefined;
  const needsMore = /more information required/.test(scene.heading);
  return scene.about(isAboutEnrolling) || needsMore ? { kind: "enrol" } : undefined;
}

function asksForTerms(scene, isConsent) {
  if (scene.fields.length) return undefined;
  const ticks = scene.boxes.some((box) => !isTicked(box) && says.terms(checkboxMeaning(box)));
  const agrees = scene.button((label) => says.agree(label) && !/invit|request/.test(label));
  const goesOn = agrees ?? scene.button((label) => says.next(label) || says.verify(label));
  const isCookieNotice = /cookie/.test(scene.text) && !/terms/.test(scene.heading);
  const links = scene.isHome ? "" : scene.buttons.map(labelOf).join(" ");
  const byHeading = goesOn && says.terms(scene.heading);
  const byText = agrees && !isConsent && says.terms(`${scene.text} ${links}`);
  const asks = (byHeading || byText) && !isCookieNotice;
  return ticks || asks ? { kind: "terms" } : undefined;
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
  const isAllThereIs = passwordSent && !scene.isHome && scene.buttons.length <= 3 && !scene.fields.length;
  return isOffer || isAllThereIs ? pressing("offer", later) : undefined;
}

const isPostponement = (label) => says.later(label) && !/skip to/.test(label);

// entriesOf returns what a chooser offers: the options of its list, its radio buttons, or its buttons and links.
function entriesOf(scene) {
  const go =
    scene.button((label) => (says.next(label) || says.choose(label) || says.logIn(label)) && !isRefusal(label)) ??
    scene.buttons.find((button) => button.type === "submit");
  const list = scene.inside.find((e) => is(e, "select") && isShown(e) && !/lang|locale/.test(meaningOf(e)));
  if (list) {
    const options = [...list.options].filter((option) => option.value && !option.disabled);
    return options.map((option) => ({
      caption: option.text,
      select: { field: list, value: option.value },
      button: go,
    }));
  }
  const radios = scene.inside.filter(
    (e) => is(e, "input[type=radio]") && [e, ...e.labels].some((part) => isShown(part)),
  );
  if (radios.length)
    return radios.map((field) => ({
      caption: captionOf(field) || field.value,
      select: { field, value: field.value },
      button: go,
    }));

  const isEntry = (label) =>
    label &&
    !says.logOut(label) &&
    !says.another(label) &&
    !says.forgot(label) &&
    !says.notAnEntry(label.split(" ")[0]) &&
    !(says.smallPrint(label) && /^(terms|privacy|help|learn|legal|imprint)/.test(label));
  return scene.buttons
    .filter((button) => isEntry(labelOf(button)))
    .map((button) => ({ caption: captionOf(button), button }));
}

function asksToChoose(scene, { user, choose }) {
  if (scene.fields.length || !says.choose(scene.heading)) return undefined;
  const entries = entriesOf(scene);
  const chosen = choose ? pickByCaption(entries, choose) : undefined;
  if (!entries.length || !(chosen || says.choosable(scene.heading))) return undefined;

  const wordsOf = ({ caption }) => caption.toLowerCase().split(/[\s()<>,]+/);
  const own = entries.filter((entry) => wordsOf(entry).includes(user.toLowerCase()));
  const isAnothers = (entry) => user.includes("@") && !own.includes(entry) && entry.caption.includes("@");
  const another = scene.button(says.another);
  let entry = chosen ?? (own.length === 1 ? own[0] : undefined);
  if (!entry && !choose && entries.length === 1) {
    // The provider may remember someone else.
    entry = isAnothers(entries[0]) ? another && { caption: captionOf(another), button: another } : entries[0];
  }
  return {
    kind: "chooser",
    labels: entries.map(({ caption }) => caption),
    choice: entry?.caption,
    button: entry?.button,
    select: entry?.select,
  };
}

// asksForFields matches a page that has only fields of [fields], such as a tenant that comes first.
function asksForFields(page) {
  const [field] = page.given.keys();
  if (!field || (!formOf(field) && page.buttons.length > MAX_CONTROLS)) return undefined;
  const scope = page.scopeOf(field);
  return page.fieldsIn(scope).length ? undefined : pressing("fields", findSubmit(page, scope, field, "next"));
}

// findInterlude returns the page in between that is in view, as the type "interlude" in between.go.
function findInterlude(page, form, request) {
  const fields = form || (offersLogOut(page) && !request.passwordSent) ? undefined : asksForFields(page);
  const isPastTheDoor = request.passwordSent || request.known;
  const asksWho = form?.user && form.score >= SURE && !form.user.value;
  const isNamed = form && request.selectors[form.step];
  if (fields || !isPastTheDoor || asksWho || isNamed) return fields;

  const scene = new Scene(page);
  if (scene.buttons.length > MAX_ENTRIES) return undefined;
  const chooser = asksToChoose(scene, request);
  if (chooser || scene.buttons.length > MAX_CONTROLS) return chooser;

  const consent = request.providers.includes(self.origin) ? asksForConsent(scene) : undefined;
  const decision = asksForNewPassword(scene) ?? asksToEnrol(scene) ?? asksForTerms(scene, Boolean(consent));
  // What can be put off is only an offer. Terms are never answered, not even with a no.
  const mayPutOff = decision?.kind !== "terms" && !request.offersStay;
  if (decision) return (mayPutOff && pressing("offer", scene.button(isPostponement))) || decision;
  if (form?.step === "password" || form?.step === "code") return undefined;
  return asksToStay(scene) ?? consent ?? makesOffer(scene, request);
}
