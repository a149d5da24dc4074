// What stands between a page and its form: links and buttons that lead to it,
// banners that cover it, and human checks.

function rateOpener(page, button, { origins, afterUser }) {
  const label = labelOf(button);
  const names = `${namesOf(button)} ${classesOf(button)}`;
  const url = addressOf(button, "href");
  const route = url ? routeOf(url) : "";
  const shown = page.buttons.includes(button);
  const here = url && url.origin + url.pathname + url.search === location.origin + location.pathname + location.search;
  if (here && url.hash === location.hash) return 0;
  if ((!shown && (!url || here)) || isDisabled(button) || button.matches("[aria-selected=true], [aria-expanded=true], [open] > summary, [download]")) return 0;
  if (label.length > 80 || says.logOut(`${label} ${route}`) || says.forgot(`${label} ${route}`)) return 0;
  // The button of some other form would send it.
  if (button.type === "submit" && button.form && page.fieldsIn(button.form).length && !says.password(label)) return 0;
  if (page.codeOwed) return shown && says.authenticator(`${label} ${names}`) ? SURE : 0;

  // A sign-in provider is followed only if the site file lists it.
  const providers = origins.slice(1);
  if (offersOtherWay(button) || says.provider(route)) {
    const named = providers.some((origin) => new URL(origin).hostname.split(".").slice(0, -1).some((part) => part.length > 3 && label.replaceAll(" ", "").includes(part)));
    const listed = providers.includes(url?.origin) || named;
    return listed ? 3 : providers.length && !says.noPassword(label) && (says.singleSignOn(label) || !says.provider(label)) ? 2 : 0;
  }
  if (says.signUp(`${label} ${route}`) && !says.logIn(label) || says.otherField(label)) return 0;

  const byPassword = says.password(label) && !says.aside(label.replace(/another|different/, ""));
  if (afterUser) return byPassword && shown ? SURE : 0;
  let score = 0;
  if (says.logIn(label)) score += label.length <= 30 ? 4 : 2;
  if (url && (says.logIn(route) || says.logIn(plain(url.search)) && !score || /(^| )auth$/.test(route))) score += 4;
  if (says.logIn(names)) score += 3;
  if (providers.includes(url?.origin)) score += 3;
  if (!url || here || score) {
    if (byPassword) score += 5;
    else if (says.withOther(label) || /^(use )?e ?mail$/.test(label)) score += 4;
  }
  if (url && !origins.includes(url.origin)) return Math.min(score, 3) * (shown ? 1 : 0.5);
  if (score) return shown ? score : Math.min(score, 3);
  if (says.account(`${label} ${route}`) || (!url && /user|avatar|person|account/.test(names + plain(button.innerHTML.slice(0, 300))))) return 1.5;
  return !url && says.menu(`${label} ${names}`) ? 1 : 0;
}

// findOpeners returns the links and buttons that may lead to the form, best first.
// From the user step on, only a switch to the password counts.
function findOpeners(page, form, { origins, userSent }) {
  const afterUser = userSent || form?.score >= SURE;
  const chosen = !afterUser && !page.codeOwed && page.chosen("open");
  const rated = chosen
    ? chosen.map((element) => ({ element, score: 10 }))
    : page.allButtons.map((element) => ({ element, score: element === form?.submit ? 0 : rateOpener(page, element, { origins, afterUser }) }));
  return rated
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, 8)
    .map((opener) => {
      const url = addressOf(opener.element, "href")?.href ?? "";
      return { ...opener, url, key: url || `${opener.element.localName} ${labelOf(opener.element)} ${namesOf(opener.element)}` };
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

const pressed = new WeakSet();

// findBannerButton returns the button that puts a banner away. Cookies are
// declined wherever that is offered, and accepted only if nothing else uncovers
// the form.
function findBannerButton(page, form) {
  const chosen = page.chosen("consent");
  if (chosen) return chosen.find((element) => !pressed.has(element));

  const field = form?.password ?? form?.user ?? form?.boxes[0];
  const isBanner = (e) => !e.matches("body, html") && !(field && within(e, field)) &&
    (e.matches("dialog, [role=dialog], [role=alertdialog]") || /fixed|sticky/.test(getComputedStyle(e).position) ||
      says.consent(plain(attributes(e, "id", "class", "aria-label"))));
  const aboutCookies = (e) => says.consent(plain(`${attributes(e, "id", "class", "aria-label")} ${textOf(e, 1000)}`));
  const choices = page.buttons
    .filter((button) => !addressOf(button, "href") || says.decline(labelOf(button)))
    .filter((button) => !pressed.has(button) && !isDisabled(button))
    .map((button) => ({
      button,
      banner: lineage(button).slice(1).findLast(isBanner) ?? (window !== top && !field ? document.body : undefined),
      meaning: `${meaningOf(button)} ${classesOf(button).replace(/\b(\w+ )?x \w+/g, "")}`,
    }))
    .filter(({ banner }) => banner);

  const declines = choices.find(({ banner, meaning }) => says.decline(meaning) && aboutCookies(banner));
  if (declines) return declines.button;
  const blocked = field ? isCovered(field) : choices.some(({ banner }) => aboutCookies(banner) && coversPage(banner));
  // A banner that has had its answer may take a moment to fade.
  if (!blocked || page.buttons.some((button) => pressed.has(button))) return undefined;
  const open = field ? choices.filter(({ button }) => !isCovered(button)) : choices.filter(({ banner }) => aboutCookies(banner) && !page.fieldsIn(banner).length);
  const cookies = open.filter(({ banner, meaning }) => aboutCookies(banner) && !says.logIn(meaning) && !says.signUp(meaning) && !page.fieldsIn(banner).length);
  const choice = open.find(({ button }) => says.decline(labelOf(button)) || says.dismiss(meaningOf(button))) ??
    cookies.find(({ meaning }) => says.accept(meaning)) ?? (cookies.length === 1 ? cookies[0] : undefined);
  return choice?.button;
}

function coversPage(banner) {
  const box = banner.getBoundingClientRect();
  return banner.matches(":modal, [aria-modal=true]") || box.width * box.height > (innerWidth * innerHeight) / 2;
}

// hasHumanCheck looks for a check that wants a person. One that only scores the
// visit out of sight is left for the site's answer to speak of, and so is one
// that guards some other form.
function hasHumanCheck(page, form, foreign) {
  const elsewhere = (element) => {
    const owner = closest(element, "form");
    return owner && page.fieldsIn(owner).some((field) => field !== element && !says.humanCheck(meaningOf(field))) && !(form && within(owner, form.scope));
  };
  const asks = (element) => {
    const own = [...element.childNodes].filter((node) => node instanceof Text).map((node) => node.data).join(" ").trim();
    const text = `${own.length < 120 ? own : ""} ${element.getAttribute("aria-label") ?? ""}`;
    return text.length > 4 && !closest(element, "a[href], article") && says.proveHuman(plain(text)) && isShown(element);
  };
  const isWidget = (element) => {
    const names = `${element.localName} ${attributes(element, "id", "class", "name", "src", "title", "alt", "placeholder")}`;
    if (!element.hasAttribute("data-sitekey") && !(/captcha|turnstile|altcha|geetest|arkose|challenge|human|bot/i.test(names) && says.humanCheck(plain(names)))) return false;
    if (/size=invisible/.test(names) || element.matches("button, a, p, small, form, body, html, input[type=submit]")) return false;
    if (closest(element, ".grecaptcha-badge, [data-size=invisible]") || (form && within(element, form.scope))) return false;
    // A widget's place is empty until its script has drawn it.
    if (element.hasAttribute("data-sitekey")) return element.checkVisibility({ visibilityProperty: true });
    return isShown(element) && !/protected by|privacy/i.test(textOf(element));
  };
  return page.elements.some((element) => (asks(element) || (!foreign && isWidget(element))) && !elsewhere(element));
}

// showsError reports whether the page has marked the form as wrong.
function showsError(page, form) {
  const fields = page.fieldsIn(form.scope);
  if (fields.some((field) => field.matches("[aria-invalid=true], :user-invalid"))) return true;
  return page.elements.some((e) =>
    (e.matches("[role=alert]") || /error|invalid|danger/i.test(attributes(e, "class", "id"))) && !within(e, form.scope) && isShown(e) && textOf(e));
}
