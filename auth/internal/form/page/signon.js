// Finding the button that leads to a sign-in provider.

// targetOf returns where a link or a form's button leads, if the markup says.
const targetOf = (button) =>
  addressOf(button, "href") ?? addressOf(button, "formaction") ?? (button.form && addressOf(button.form, "action"));

// namesProvider reports whether a button's address or label is that of a listed origin.
function namesProvider(button, providers) {
  if (providers.includes(targetOf(button)?.origin)) return true;
  const label = labelOf(button);
  const isCommon = (word) => word.length < 4 || /^(login|logon|sign|signin|auth|accounts?|with|localhost)$/.test(word);
  const parts = providers
    .flatMap((origin) => new URL(origin).hostname.split(".").slice(0, -1))
    .filter((part) => !isCommon(part));
  const words = label.split(" ").filter((word) => !isCommon(word));
  return parts.some((part) => label.replaceAll(" ", "").includes(part) || words.some((word) => part.startsWith(word)));
}

function leadsToProvider(button, providers) {
  const label = labelOf(button);
  const target = targetOf(button);
  if (says.noPassword(label) || (says.smallPrint(label) && !says.withOther(label))) return false;
  if (providers.includes(target?.origin) || (target && says.signOnRoute(routeOf(target)))) return true;
  // A bare link to a brand's own site is a footer's "follow us".
  const isElsewhere = target && target.origin !== self.origin && !says.logIn(label) && !says.withOther(label);
  return offersOtherWay(button) && !isElsewhere;
}

// findSignOn returns the providers' buttons, and the one to press if that is clear.
function findSignOn(page, form, { providers, provider, signedOn }) {
  const atProvider = providers.includes(self.origin);
  // A provider's own form may stand beside buttons for further providers.
  if (form && (atProvider || signedOn)) return undefined;
  const isWayIn = (button) => {
    const label = labelOf(button);
    const leadsAway = says.logOut(label) || says.forgot(label) || (says.signUp(label) && !says.logIn(label));
    const sendsForm = form && button.form && within(button.form, form.scope) && !offersOtherWay(button);
    return !leadsAway && !sendsForm && button !== form?.submit && label.length <= 80 && !isDisabled(button);
  };
  const usable = page.buttons
    .filter(isWayIn)
    .map((button) => ({ button, caption: captionOf(button) || namesOf(button) || "a button" }));
  const same = (a, b) => a.caption === b.caption && targetOf(a.button)?.href === targetOf(b.button)?.href;
  const buttons = usable.slice(0, 200).filter((item, i) => !usable.slice(0, i).some((other) => same(item, other)));

  let ways = buttons.filter(({ button }) => leadsToProvider(button, providers));
  const isBare = !form && !page.fields.length && !offersLogOut(page);
  if (
    !ways.length &&
    isBare &&
    says.logIn(`${routeOf(location)} ${plain(document.title)} ${headingsOf(page, document.body)[0]}`)
  ) {
    // On a login page with nothing else, the buttons may bear only their providers' names.
    const rest = buttons.filter(
      ({ button }) => !says.smallPrint(labelOf(button)) && !closest(button, "header, nav, footer"),
    );
    const leadsToForm = rest.some(
      ({ button }) => says.logIn(labelOf(button)) || says.password(labelOf(button)) || says.user(labelOf(button)),
    );
    if (providers.length && !leadsToForm && rest.length <= 6) ways = rest;
  }
  const captions = ways.map(({ caption }) => caption);
  const result = (way, listed) => ({
    labels: captions,
    button: way?.button,
    choice: way?.caption,
    listed: Boolean(way) && listed,
  });
  if (provider) return result(pickByCaption(ways, provider) ?? pickByCaption(buttons, provider), true);
  if (offersLogOut(page) && !says.logIn(routeOf(location))) return undefined; // a member's links to connect accounts

  const only = (list) => (list.length === 1 ? list[0] : undefined);
  // A form that is sent to a listed origin is the reason why that is listed.
  const owner = form && formOf(form.password ?? form.user ?? form.scope);
  if (owner && providers.includes(addressOf(owner, "action")?.origin)) return result(undefined, false);
  const named = only(ways.filter(({ button }) => namesProvider(button, providers)));
  if (named) return result(named, true);
  const mayBeListed = ({ button }) => !providers.length || [undefined, self.origin].includes(targetOf(button)?.origin);
  const unbranded = only(ways.filter((way) => mayBeListed(way) && !says.brand(meaningOf(way.button))));
  return result(form ? unbranded : (only(ways) ?? (providers.length ? unbranded : undefined)), false);
}
