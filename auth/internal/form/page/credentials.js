// Rating the forms that ask for the user name and the password.

// rateUser scores a field as the one for the user name. Only a score above zero counts.
function rateUser(page, field) {
  if (isPassword(field) || isSearchField(field)) return -1;
  if (autocompletes(field, "username")) return 6;
  const meaning = meaningOf(field);
  const isTenant = says.tenant(meaning) && !says.user(meaning) && field.type !== "email";
  if (isTenant) return 0.25;
  if (says.otherField(meaning) || says.humanCheck(meaning) || autocompletes(field, "one-time-code")) return -1;

  const isEmail = field.type === "email" || autocompletes(field, "email");
  const holdsOtherValue = field.defaultValue && field.defaultValue !== page.userName && !typed.has(field);
  if (holdsOtherValue && !isEmail) return 0.5; // It may be a workspace, say.

  let score = 1;
  if (isEmail) score += page.userName.includes("@") ? 3 : 1;
  if (says.user(meaning)) score += 2;
  return score;
}

function isSearchField(field) {
  return is(field, "[role=searchbox], [name=q]") || Boolean(closest(field, "search, [role=search]"));
}

// purposeOf is what the markup around a form says that it is for.
function purposeOf(scope) {
  const action = addressOf(scope, "action");
  const names = lineage(scope)
    .slice(0, 3)
    .filter((e) => !is(e, "body, html"))
    .map((e) => plain(attributes(e, "id", "name", "class", "aria-label", "role", "data-testid")));
  const route = action ? routeOf(action) : "";
  return `${names.join(" ")} ${route}`;
}

// leaningOf is above zero for a text about signing in, and below zero for one about another kind of form.
function leaningOf(text) {
  const against = says.signUp(text) || says.otherField(text);
  if (says.logIn(text)) return against ? 0 : 1;
  return against ? -1.5 : 0;
}

// rateContext weighs what a form's button, heading and markup say it is for.
function rateContext(page, scope, field, submit) {
  const byButton = leaningOf(submit ? labelOf(submit) : "");
  const byTitle = leaningOf(page.titleOf(scope, field));
  const byMarkup = leaningOf(purposeOf(scope));
  const byAddress = leaningOf(routeOf(location));
  return 4 * byButton + 2 * byTitle + 2 * byMarkup + byAddress;
}

// passwordForm returns the form that a password field is in.
function passwordForm(page, password) {
  const users = page.fields.filter((field) => rateUser(page, field) > 0);
  const scope = page.scopeOf(password, users);
  const fields = page.fieldsIn(scope);
  const chosenUsers = page.chosenFields("user");
  const usersInScope = users.filter((field) => fields.includes(field));
  const user = chosenUsers ? chosenUsers[0] : pickUser(page, usersInScope, password);
  const submit = findSubmit(page, scope, password, "submit");
  const others = fields
    .filter((field) => field !== user && field !== password)
    .filter((field) => !says.otherField(meaningOf(field)) && !says.code(meaningOf(field)));

  let score = 1 + rateContext(page, scope, password, submit);
  score += ratePasswordField(page, scope, password, fields);
  score += rateOtherFields(others);
  score += rateLinksAndBoxes(page, scope);
  const userIsChosen = chosenUsers?.length > 0;
  if (page.selectors.password || userIsChosen) score = Math.max(score, 0) + SURE;
  return { step: "password", score, scope, user, password, submit, others, tick: findTick(page, scope, "remember") };
}

// pickUser returns the user field that goes with a password. The nearest field before the password wins a tie.
function pickUser(page, users, password) {
  const comesFirst = (field) => page.before(field, password);
  const rated = users
    .filter((field) => comesFirst(field) || !says.code(meaningOf(field)))
    .reverse()
    .map((field) => ({ field, score: rateUser(page, field) - (comesFirst(field) ? 0 : 10) }));
  return best(rated)?.field;
}

// ratePasswordField weighs whether a field wants the current password or a new one.
function ratePasswordField(page, scope, password, fields) {
  let score = 0;
  if (autocompletes(password, "current-password")) score += 4;

  // Nobody signs up with a password alone.
  const title = page.titleOf(scope, password);
  const isAlone = fields.length === 1 && !says.change(title) && !says.forgot(title);
  if (isAlone && says.password(meaningOf(password))) score += 1;

  // Some sign-in forms say "new-password" to stop autofill, and those tend to try other means too.
  const fightsAutofill = password.readOnly || typed.has(password) || autocompletes(scope, "off");
  if (autocompletes(password, "new-password") && !isAlone) score -= fightsAutofill ? 2 : 4;

  if (says.signUp(namesOf(password))) score -= 4;
  if (says.newPassword(labelOf(password))) score -= 8;
  if (liesUnderAnotherForm(page, password, scope)) score -= 6;
  return score;
}

// Some pages stack their sign-up and sign-in forms, and slide one over the other.
function liesUnderAnotherForm(page, field, scope) {
  const hit = elementOver(field);
  if (!hit) return false;
  const cover = lineage(hit).findLast((e) => !within(e, scope) && !within(scope, e));
  return Boolean(cover) && page.fieldsIn(cover).some(isPassword);
}

// rateOtherFields counts further fields against a form, and a second password most of all.
function rateOtherFields(others) {
  const passwords = others.filter(isPassword);
  return -8 * passwords.length - 2 * others.filter(isUnexpected).length;
}

// isUnexpected reports whether a field asks for something that a sign-in does not.
function isUnexpected(field) {
  const onlyShows = field.disabled || (field.readOnly && field.value !== "");
  return !onlyShows && !says.tenant(meaningOf(field));
}

// rateLinksAndBoxes counts "forgot password" and "remember me" for a form, and terms of use against it.
function rateLinksAndBoxes(page, scope) {
  const offersReset = (button) => says.forgot(`${labelOf(button)} ${plain(attributes(button, "href"))}`);
  const acceptsTerms = (box) => box.required || says.accept(checkboxMeaning(box));
  let score = 0;
  if (page.buttons.some((button) => within(scope, button) && offersReset(button))) score += 2;
  const boxes = checkboxesIn(page, scope);
  if (boxes.some(remembers)) score += 2;
  else if (boxes.some(acceptsTerms)) score -= 1;
  return score;
}

// userForm rates a lone field as the first of two steps. Unlike a password
// field it proves nothing by being there: most lone email fields want subscribers.
function userForm(page, user) {
  const scope = page.scopeOf(user);
  const submit = findSubmit(page, scope, user, "next");
  const form = { step: "user", scope, user, submit, tick: findTick(page, scope, "remember") };
  if (page.selectors.user) return { ...form, score: SURE };

  form.others = page.fieldsIn(scope).filter((field) => field !== user);
  if (asksForMore(form) || mailsInstead(page, form) || saysOtherPurpose(page, form)) return { ...form, score: -1 };
  form.awaitsPassword = page.inputs.some((input) => input.type === "password" && within(scope, input));

  // The field itself can only take from the score.
  let score = Math.min(rateUser(page, user), 3) - 3;
  score += rateContext(page, scope, user, submit);
  if (autocompletes(user, "username") || autocompletes(user, "webauthn")) score += 4;
  if (form.awaitsPassword) score += 4;
  if (submit && says.next(labelOf(submit))) score += 1;
  if (closest(user, "footer, aside, [role=contentinfo], [role=complementary]")) score -= 4;
  return { ...form, score };
}

// asksForMore reports whether a form wants anything but a user name and a tenant.
function asksForMore({ scope, others }) {
  return others.some(isUnexpected) || Boolean(scope.querySelector("textarea"));
}

// mailsInstead reports whether a form has no button to go on with, but one that sends a link or a code.
function mailsInstead(page, { scope, submit }) {
  if (submit) return false;
  const sendsMail = (button) => says.noPassword(labelOf(button)) || says.forgot(labelOf(button));
  return page.buttons.some((button) => within(scope, button) && sendsMail(button));
}

// saysOtherPurpose reports whether a form's heading or text is about something else, such as a newsletter.
function saysOtherPurpose(page, { scope, user }) {
  const title = page.titleOf(scope, user);
  if (says.forgot(title) || says.otherField(title)) return true;
  const text = plain(textOf(scope));
  return says.otherField(text) && !says.logIn(text) && !autocompletes(user, "username");
}
