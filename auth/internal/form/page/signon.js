// Finding the button that leads to a sign-in provider.

// Only this many of a page's buttons are looked at.
const MAX_SIGN_ON_BUTTONS = 200;
// A login page with more buttons than this is more than a list of providers.
const MAX_BARE_PROVIDERS = 6;
// A word shorter than this does not tell one provider from another.
const MIN_PROVIDER_WORD = 4;

// targetOf returns where a link or a form's button leads, if the markup says.
function targetOf(button) {
  const own = addressOf(button, "href") ?? addressOf(button, "formaction");
  if (own) return own;
  return button.form && addressOf(button.form, "action");
}

const isCommonWord = (word) =>
  word.length < MIN_PROVIDER_WORD || /^(login|logon|sign|signin|auth|accounts?|with|localhost)$/.test(word);

// namesProvider reports whether a button's address or label is that of a listed origin.
function namesProvider(button, providers) {
  if (providers.includes(targetOf(button)?.origin)) return true;
  const label = labelOf(button);
  const parts = providers
    .flatMap((origin) => new URL(origin).hostname.split(".").slice(0, -1))
    .filter((part) => !isCommonWord(part));
  const words = label.split(" ").filter((word) => !isCommonWord(word));
  return parts.some((part) => label.replaceAll(" ", "").includes(part) || words.some((word) => part.startsWith(word)));
}

function leadsToProvider(button, providers) {
  const label = labelOf(button);
  const target = targetOf(button);
  const isSmallPrint = says.smallPrint(label) && !says.withOther(label);
  if (says.noPassword(label) || isSmallPrint) return false;
  if (providers.includes(target?.origin)) return true;
  if (target && says.signOnRoute(routeOf(target))) return true;
  // A bare link to a brand's own site is a footer's "follow us".
  const leavesSite = target && target.origin !== self.origin;
  const isBareLink = leavesSite && !says.logIn(label) && !says.withOther(label);
  return !isBareLink && offersOtherWay(button);
}

// findSignOn returns the providers' buttons, and the one to press if that is clear.
function findSignOn(page, form, { providers, provider, signedOn }) {
  // A provider's own form may stand beside buttons for further providers.
  const reachedProvider = providers.includes(self.origin) || signedOn;
  if (form && reachedProvider) return undefined;

  const candidates = signOnCandidates(page, form);
  let ways = candidates.filter(({ button }) => leadsToProvider(button, providers));
  if (!ways.length && isBareLogInPage(page, form)) ways = bareProviderButtons(candidates, providers);
  const result = (way, listed) => ({
    labels: ways.map(({ caption }) => caption),
    button: way?.button,
    choice: way?.caption,
    listed: Boolean(way) && listed,
  });

  if (provider) return result(pickByCaption(ways, provider) ?? pickByCaption(candidates, provider), true);
  // On a member's page, such buttons connect further accounts.
  if (offersLogOut(page) && !says.logIn(routeOf(location))) return undefined;
  // A form that is sent to a listed origin is the reason why that is listed.
  if (form && isSentToProvider(form, providers)) return result(undefined, false);
  const named = onlyOne(ways.filter(({ button }) => namesProvider(button, providers)));
  if (named) return result(named, true);
  return result(guessWay(ways, form, providers), false);
}

// signOnCandidates returns the buttons that may be a way in, with their captions and without repeats.
function signOnCandidates(page, form) {
  const usable = page.buttons
    .filter((button) => mayBeWayIn(button, form))
    .map((button) => ({ button, caption: captionOf(button) || namesOf(button) || "a button" }));
  const same = (a, b) => a.caption === b.caption && targetOf(a.button)?.href === targetOf(b.button)?.href;
  const isRepeat = (item, i) => usable.slice(0, i).some((earlier) => same(item, earlier));
  return usable.slice(0, MAX_SIGN_ON_BUTTONS).filter((item, i) => !isRepeat(item, i));
}

function mayBeWayIn(button, form) {
  const label = labelOf(button);
  const onlySignsUp = says.signUp(label) && !says.logIn(label);
  if (says.logOut(label) || says.forgot(label) || onlySignsUp) return false;
  if (button === form?.submit) return false;
  const belongsToForm = form && button.form && within(button.form, form.scope);
  if (belongsToForm && !offersOtherWay(button)) return false;
  return label.length <= MAX_LABEL && !isDisabled(button);
}

// isBareLogInPage reports whether a page calls itself a login page, and has nothing to fill in.
function isBareLogInPage(page, form) {
  if (form || page.fields.length || offersLogOut(page)) return false;
  const [heading = ""] = headingsOf(page, document.body);
  return says.logIn(`${routeOf(location)} ${plain(document.title)} ${heading}`);
}

// On a login page with nothing else, the buttons may bear only their providers' names.
function bareProviderButtons(candidates, providers) {
  if (!providers.length) return [];
  const isMain = ({ button }) => !says.smallPrint(labelOf(button)) && !closest(button, "header, nav, footer");
  const leadsToForm = ({ button }) => {
    const label = labelOf(button);
    return says.logIn(label) || says.password(label) || says.user(label);
  };
  const main = candidates.filter(isMain);
  return main.length > MAX_BARE_PROVIDERS || main.some(leadsToForm) ? [] : main;
}

function isSentToProvider(form, providers) {
  const owner = formOf(form.password ?? form.user ?? form.scope);
  return Boolean(owner) && providers.includes(addressOf(owner, "action")?.origin);
}

// guessWay picks a way when none is known by name: the only one of a page with
// no form, or else the only one that is no well-known brand's.
function guessWay(ways, form, providers) {
  if (!form && ways.length === 1) return ways[0];
  if (!form && !providers.length) return undefined;
  const mayBeListed = (button) => !providers.length || [undefined, self.origin].includes(targetOf(button)?.origin);
  return onlyOne(ways.filter(({ button }) => mayBeListed(button) && !says.brand(meaningOf(button))));
}
