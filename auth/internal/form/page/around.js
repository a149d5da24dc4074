// What stands between a page and its form: links and buttons that lead to it,
// banners that cover it, and human checks.

function rateOpener(page, button, { origins, providers, afterUser }) {
  const label = labelOf(button);
  const names = `${namesOf(button)} ${classesOf(button)}`;
  const url = addressOf(button, "href");
  const shown = page.buttons.includes(button);
  const here = url && url.origin + url.pathname + url.search === location.origin + location.pathname + location.search;
  if (here && url.hash === location.hash) return 0;
  // Of a link within the page, only the fragment says anything.
  const route = !url ? "" : here ? plain(url.hash.split("?")[0]) : routeOf(url);
  if (
    (!shown && !url) ||
    isDisabled(button) ||
    is(button, "[aria-selected=true], [aria-expanded=true], [open] > summary, [download]")
  )
    return 0;
  if (label.length > 80 || says.logOut(`${label} ${route}`) || says.forgot(`${label} ${route}`)) return 0;
  // The button of some other form would send it.
  if (button.type === "submit" && button.form && page.fieldsIn(button.form).length && !says.password(label)) return 0;
  if (page.codeOwed) return shown && says.authenticator(`${label} ${names}`) ? SURE : 0;

  if (offersOtherWay(button) || says.provider(route)) return 0; // see signon.js
  if ((says.signUp(`${label} ${route}`) && !says.logIn(label)) || says.otherField(label)) return 0;

  const byPassword = says.password(label) && !says.aside(label.replace(/another|different/, ""));
  if (afterUser) return byPassword && shown ? SURE : 0;
  const sentence = `${sentenceOf(button)} ${label}`;
  let score = 0;
  if (says.logIn(label)) score += label.length <= 30 ? 4 : 2;
  if (url && (says.logIn(route) || (says.logIn(plain(url.search)) && !score && !here) || /(^| )auth$/.test(route)))
    score += 4;
  else if (says.haveAccount(sentence) && says.account(sentence) && !says.haveNone(sentence)) score += 4;
  if (says.logIn(names)) score += 3;
  if (providers.includes(url?.origin)) score += 3;
  if (!url || here || score) {
    if (byPassword) score += 5;
    else if (says.withOther(label) || /^(use )?e ?mail$/.test(label)) score += 4;
  }
  if (url && !origins.includes(url.origin)) return Math.min(score, 3) * (shown ? 1 : 0.5);
  if (score) return shown ? score : Math.min(score, 3);
  if (says.account(`${label} ${route}`) || (!url && /user|avatar|person|account/.test(`${names} ${iconOf(button)}`)))
    return 1.5;
  const opensMenu =
    says.menu(`${label} ${names}`) || is(button, "[aria-haspopup], [data-toggle=dropdown], [data-bs-toggle=dropdown]");
  return !url && opensMenu && !closest(button, "form, footer") ? 1 : 0;
}

// lastResort returns the only button of a page that plainly has a form to show,
// whatever the language of its label.
function lastResort(page) {
  const buttons = page.buttons.filter((button) => {
    const label = labelOf(button);
    const other =
      offersOtherWay(button) ||
      says.signUp(label) ||
      says.otherField(label) ||
      says.forgot(label) ||
      says.accept(label);
    return !other && !addressOf(button, "href") && !closest(button, "form") && !page.fieldsIn(parentOf(button)).length;
  });
  const expected = says.logIn(routeOf(location)) || page.inputs.some((input) => input.type === "password");
  return expected && buttons.length === 1 ? [{ element: buttons[0], score: 1 }] : [];
}

// findOpeners returns the links and buttons that may lead to the form, best first.
// From the user step on, only a switch to the password counts.
function findOpeners(page, form, { origins, providers, userSent }) {
  const afterUser = userSent || form?.score >= SURE;
  const chosen = !afterUser && !page.codeOwed && page.chosen("open");
  const rated = chosen
    ? chosen.map((element) => ({ element, score: 10 }))
    : page.allButtons.map((element) => ({
        element,
        score:
          element === form?.submit && form.step !== "code"
            ? 0
            : rateOpener(page, element, { origins, providers, afterUser }),
      }));
  if (!chosen && !form && !userSent && !page.codeOwed && !rated.some(({ score }) => score > 0))
    rated.push(...lastResort(page));
  return rated
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, 8)
    .map((opener) => {
      const url = addressOf(opener.element, "href")?.href ?? "";
      return {
        ...opener,
        url,
        label: captionOf(opener.element),
        key: url || `${opener.element.localName} ${labelOf(opener.element)} ${namesOf(opener.element)}`,
      };
    });
}

// isCovered reports whether something else would get a click on the element.
function isCovered(element) {
  const modal = document.querySelector(":modal");
  if (closest(element, "[inert]") || (modal && !within(modal, element))) return true;
  const box = element.getBoundingClientRect();
  const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
  const floats = (e) => /fixed|sticky/.test(getComputedStyle(e).position) && !within(e, element);
  return Boolean(top) && !within(top, element) && lineage(top).some(floats);
}

// The buttons that have answered a banner, and those that have opened its settings.
const pressed = new WeakSet();
const unfolded = new WeakSet();

// findBannerButton returns the button that puts a banner away. Cookies are
// declined wherever that is offered, and accepted only if nothing else uncovers
// the form.
function findBannerButton(page, form) {
  const chosen = page.chosen("consent");
  if (chosen) return chosen.find((element) => !pressed.has(element));

  const field = form?.password ?? form?.user ?? form?.boxes[0];
  const isBanner = (e) =>
    !is(e, "body, html") &&
    !(field && within(e, field)) &&
    (is(e, "dialog, [role=dialog], [role=alertdialog]") ||
      /fixed|sticky/.test(getComputedStyle(e).position) ||
      (getComputedStyle(e).position === "absolute" && /cookie/i.test(textOf(e, 300))) ||
      says.consent(plain(attributes(e, "id", "class", "aria-label"))));
  const aboutCookies = (e) => says.consent(plain(`${attributes(e, "id", "class", "aria-label")} ${textOf(e, 1000)}`));
  const bannerOf = (button) =>
    lineage(button).slice(1).findLast(isBanner) ?? (window !== top && !field ? document.body : undefined);
  // A banner that has had its answer may take a moment to fade.
  const answered = page.buttons.filter((button) => pressed.has(button)).map(bannerOf);
  const choices = page.buttons
    .filter((button) => !isDisabled(button) && (!addressOf(button, "href") || says.decline(labelOf(button))))
    .map((button) => ({
      button,
      banner: bannerOf(button),
      label: labelOf(button),
      names: `${namesOf(button)} ${classesOf(button)}`,
    }))
    .filter(
      ({ banner, label }) =>
        banner && !answered.includes(banner) && !says.otherField(label) && !says.signUp(label) && !says.logIn(label),
    );
  // A label outranks a class: "accept-necessary" is a name for declining.
  const find = (among, test) =>
    (among.find(({ label }) => test(label)) ?? among.find(({ names }) => test(names)))?.button;

  const cookies = choices.filter(({ banner }) => aboutCookies(banner) && !page.fieldsIn(banner).length);
  const decline = find(cookies, says.decline);
  if (decline) return decline;
  if (!(field ? isCovered(field) : cookies.some(({ banner }) => coversPage(banner)))) return undefined;
  const onTop = (field ? choices : cookies).filter(({ button }) => !isCovered(button));
  const closes = onTop.find(({ button, label }) =>
    says.dismiss(label || `${namesOf(button)} ${classesOf(button)} ${iconOf(button)}`),
  );
  const offered = cookies.filter((choice) => onTop.includes(choice));
  const settings = offered.find(
    ({ button, label }) => says.manage(label) && !says.save(label) && !unfolded.has(button),
  );
  const saves = offered.find(({ label }) => says.save(label));
  return (
    find(onTop, says.decline) ??
    (saves ?? closes ?? settings)?.button ??
    find(offered, says.accept) ??
    (offered.length === 1 ? offered[0].button : undefined)
  );
}

function coversPage(banner) {
  const box = banner.getBoundingClientRect();
  return is(banner, ":modal, [aria-modal=true]") || box.width * box.height > (innerWidth * innerHeight) / 2;
}

// hasHumanCheck looks for a check that wants a person. One that only scores the
// visit out of sight is left for the site's answer to speak of, and so is one
// that guards some other form.
function hasHumanCheck(page, form, foreign) {
  const elsewhere = (element) => {
    const owner = closest(element, "form");
    return (
      owner &&
      page.fieldsIn(owner).some((field) => field !== element && !says.humanCheck(meaningOf(field))) &&
      !(form && within(owner, form.scope))
    );
  };
  const asks = (element) => {
    const own = ownTextOf(element);
    const text = `${own.length < 120 ? own : ""} ${attributes(element, "aria-label", "placeholder")}`;
    const sum = form && /\b\d\d? ?[-+×*] ?\d\d? ?[=?]/.test(text) && within(form.scope, element);
    return (
      text.length > 3 &&
      (sum || says.proveHuman(plain(text))) &&
      !closest(element, "a[href], article") &&
      isShown(element)
    );
  };
  const isWidget = (element) => {
    if (is(element, CHECKBOX) && says.robot(checkboxMeaning(element)))
      return checkboxesIn(page, parentOf(element)).length > 0;
    if (is(element, "iframe") && /challenge/i.test(attributes(element, "src", "title")) && isShown(element))
      return true;
    const names = `${element.localName} ${attributes(element, "id", "class", "name", "src", "title", "alt", "placeholder")}`;
    if (
      !element.hasAttribute("data-sitekey") &&
      !(/captcha|turnstile|altcha|geetest|arkose|challenge|human|bot/i.test(names) && says.humanCheck(plain(names)))
    )
      return false;
    if (/size=invisible/.test(names) || is(element, "button, a, p, small, form, body, html, input[type=submit]"))
      return false;
    if (closest(element, ".grecaptcha-badge, [data-size=invisible]") || (form && within(element, form.scope)))
      return false;
    // A puzzle that is printed as text needs a field for its answer. With none, it is for another way in.
    const isPrinted =
      (is(element, "pre") || element.querySelector("pre")) && !element.querySelector("input, button, iframe");
    if (isPrinted && form && page.fieldsIn(form.scope).every((field) => field === form.user || field === form.password))
      return false;
    // A widget's place is empty until its script has drawn it.
    if (element.hasAttribute("data-sitekey")) return element.checkVisibility({ visibilityProperty: true });
    return isShown(element) && !/protected by|privacy/i.test(textOf(element));
  };
  return page.elements.some((element) => (asks(element) || (!foreign && isWidget(element))) && !elsewhere(element));
}

const isAlert = (e) => is(e, "[role=alert]") || /error|invalid|danger/i.test(attributes(e, "class", "id"));

// showsError reports whether the page has marked the form as wrong.
function showsError(page, form) {
  const fields = page.fieldsIn(form.scope);
  if (fields.some((field) => is(field, "[aria-invalid=true], :user-invalid"))) return true;
  return page.elements.some((e) => isAlert(e) && !within(e, form.scope) && isShown(e) && textOf(e));
}

// errorText returns what the page says has gone wrong: the text of an alert, or
// else a sentence that reads like one. It is never cut, since half a secret cannot be masked.
function errorText(page) {
  const limit = 400;
  const isNotice = (e) => !is(e, "body, html, label, a, button") && !e.querySelector("input") && isShown(e);
  const texts = (elements) =>
    elements
      .filter(isNotice)
      .map((e) => textOf(e, limit))
      .filter((text) => text.length > 3 && text.length < limit);
  const alerts = texts(page.elements.filter(isAlert));
  const sentences = () => texts(page.elements.filter((e) => says.wrong(plain(ownTextOf(e).slice(0, limit)))));
  const isShort = page.elements.length < 1500;
  return alerts.find((text) => says.wrong(plain(text))) ?? alerts[0] ?? (isShort ? sentences()[0] : undefined) ?? "";
}

// offersLogOut reports whether the page has a way to sign out, even in a closed menu.
function offersLogOut(page) {
  return page.allButtons.some((button) => {
    const label = labelOf(button);
    return label.length < 40 && says.logOut(label) && !closest(button, "article");
  });
}
