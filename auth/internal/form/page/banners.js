// Putting away the banners that cover a page or its form.

// The buttons that have answered a banner, and those that have opened its settings.
const pressed = new WeakSet();
const unfolded = new WeakSet();

// findBannerButton returns the button that puts a banner away. Cookies are
// declined wherever that is offered, and accepted only if nothing else uncovers
// the form.
function findBannerButton(page, form) {
  const chosen = page.chosen("consent");
  if (chosen) return chosen.find((element) => !pressed.has(element));

  const field = mainFieldOf(form);
  const choices = bannerChoices(page, field);
  const cookieChoices = choices.filter(({ banner }) => isAboutCookies(banner) && !page.fieldsIn(banner).length);
  const decline = buttonThatSays(cookieChoices, says.decline);
  if (decline) return decline;

  const isInTheWay = field ? isCovered(field) : cookieChoices.some(({ banner }) => coversPage(banner));
  if (!isInTheWay) return undefined;
  const onTop = (field ? choices : cookieChoices).filter(({ button }) => !isCovered(button));
  const cookiesOnTop = cookieChoices.filter((choice) => onTop.includes(choice));
  return leastConsenting(onTop, cookiesOnTop);
}

// bannerChoices returns the buttons of the banners that still wait for an answer.
function bannerChoices(page, field) {
  // A banner that has had its answer may take a moment to fade.
  const answered = page.buttons.filter((button) => pressed.has(button)).map((button) => bannerOf(button, field));
  const mayAnswer = (button) => !addressOf(button, "href") || says.decline(labelOf(button));
  const leadsToForm = (label) => says.otherField(label) || says.signUp(label) || says.logIn(label);
  return page.buttons
    .filter((button) => !isDisabled(button) && mayAnswer(button))
    .map((button) => ({ button, banner: bannerOf(button, field), label: labelOf(button), names: markupOf(button) }))
    .filter(({ banner, label }) => banner && !answered.includes(banner) && !leadsToForm(label));
}

// bannerOf returns the outermost banner that a button is in. A frame with no form may be a banner as a whole.
function bannerOf(button, field) {
  const ancestors = lineage(button).slice(1);
  const banner = ancestors.findLast((e) => isBanner(e, field));
  if (banner) return banner;
  return window !== top && !field ? document.body : undefined;
}

// isBanner reports whether an element is a banner. What holds the form's field is none.
function isBanner(element, field) {
  if (is(element, "body, html")) return false;
  if (field && within(element, field)) return false;
  if (is(element, "dialog, [role=dialog], [role=alertdialog]")) return true;
  const { position } = getComputedStyle(element);
  if (/fixed|sticky/.test(position)) return true;
  if (position === "absolute" && /cookie/i.test(textOf(element, 300))) return true;
  return says.consent(plain(attributes(element, "id", "class", "aria-label")));
}

function isAboutCookies(banner) {
  return says.consent(plain(`${attributes(banner, "id", "class", "aria-label")} ${textOf(banner, 1000)}`));
}

// buttonThatSays lets a label outrank a class: "accept-necessary" is a name for declining.
function buttonThatSays(choices, test) {
  const choice = choices.find(({ label }) => test(label)) ?? choices.find(({ names }) => test(names));
  return choice?.button;
}

// leastConsenting returns the button that agrees to the least. The cookie choices are some of the choices.
function leastConsenting(choices, cookieChoices) {
  const decline = buttonThatSays(choices, says.decline);
  if (decline) return decline;

  const saves = ({ label }) => says.save(label);
  const closes = ({ button, label, names }) => says.dismiss(label || `${names} ${iconOf(button)}`);
  const opensSettings = ({ button, label }) => says.manage(label) && !says.save(label) && !unfolded.has(button);
  const choice = cookieChoices.find(saves) ?? choices.find(closes) ?? cookieChoices.find(opensSettings);
  if (choice) return choice.button;

  return buttonThatSays(cookieChoices, says.accept) ?? onlyOne(cookieChoices)?.button;
}

// isCovered reports whether something else would get a click on the element.
function isCovered(element) {
  if (closest(element, "[inert]")) return true;
  const modal = document.querySelector(":modal");
  if (modal && !within(modal, element)) return true;
  const hit = elementOver(element);
  if (!hit || within(hit, element)) return false;
  const floats = (e) => /fixed|sticky/.test(getComputedStyle(e).position) && !within(e, element);
  return lineage(hit).some(floats);
}

function coversPage(banner) {
  const box = banner.getBoundingClientRect();
  const coversHalf = box.width * box.height > (innerWidth * innerHeight) / 2;
  return is(banner, ":modal, [aria-modal=true]") || coversHalf;
}
