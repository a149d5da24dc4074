// Finding the button that submits a form.

// A button is narrower than ICON_WIDTH pixels if it is only an icon, and it needs ICON_SCORE to count in full.
const ICON_WIDTH = 64;
const ICON_SCORE = 4;
// Of two buttons that are otherwise equal the wider one wins, up to this many pixels.
const FULL_BUTTON_WIDTH = 400;

// These say how many ancestors of a form are searched, and what a button out there must score.
const SUBMIT_SEARCH_DEPTH = 12;
const NEAR_SUBMIT_DEPTH = 4;
const NEAR_SUBMIT_SCORE = 2;
const FAR_SUBMIT_SCORE = 6.5;

// offersOtherWay reports whether a button signs in by something else than a password.
function offersOtherWay(button) {
  const label = labelOf(button);
  if (says.provider(meaningOf(button)) || says.noPassword(label)) return true;
  return says.withOther(label) && !says.user(label.replace(/log ?in/g, "")) && !says.password(label);
}

// hasOtherJob reports whether a button is plainly for something else than submitting a field.
function hasOtherJob(button, field) {
  if (is(button, "[role=tab], [role=checkbox], [role=switch], [type=reset], [aria-pressed], summary")) return true;
  if (addressOf(button, "href") || offersOtherWay(button)) return true;
  const label = labelOf(button);
  if (says.forgot(label) || says.logOut(label) || says.aside(label)) return true;
  if (!label && says.aside(markupOf(button))) return true;
  const form = formOf(button);
  return Boolean(form) && form !== formOf(field);
}

// "Already a member? Log in" leads away from the form that it stands in.
function leadsToOtherForm(button) {
  if (says.haveAccount(labelOf(button))) return true;
  const answersQuestion = /\?|？/.test(ownTextOf(parentOf(button)));
  return answersQuestion || says.haveAccount(sentenceOf(button));
}

// rateSubmit scores a button as the one that submits a field. Only a score above zero counts.
function rateSubmit(page, button, field) {
  if (hasOtherJob(button, field)) return -1;
  const markedSubmit = withHosts(button).some((e) => e.getAttribute("type") === "submit");
  const submitsByType = Boolean(button.form) && /submit|image/.test(button.type);
  const sends = markedSubmit || submitsByType;
  if (!sends && leadsToOtherForm(button)) return -1;

  let score = page.before(field, button) ? 1 : -3;
  if (markedSubmit) score += 3;
  else if (sends) score += 1;

  const label = labelOf(button);
  if (says.logIn(label)) {
    score += 6;
  } else if (says.signUp(label) || says.otherField(label)) {
    return 0.5; // It tells what the form is for, if there is no other button.
  } else if (says.next(label) || says.verify(label)) {
    score += 3;
  }
  score += rateSubmitMarkup(button);

  // An icon within the field's own line shows or clears what was typed.
  const box = button.getBoundingClientRect();
  if (isIconBeside(box, field) && score < ICON_SCORE) return sends ? Math.min(score, 0.75) : -1;
  return score + Math.min(box.width, FULL_BUTTON_WIDTH) / 1000;
}

function rateSubmitMarkup(button) {
  const names = namesOf(button);
  let score = 0;
  if (says.logIn(names) || says.next(names)) score += 2;
  else if (says.signUp(names) || says.forgot(names)) score -= 3;
  if (/primary/.test(classesOf(button))) score += 1;
  if (is(button, "a, span, p")) score -= 0.25;
  return score;
}

function isIconBeside(box, field) {
  const line = field.getBoundingClientRect();
  return box.width < ICON_WIDTH && box.top < line.bottom && box.bottom > line.top;
}

// findSubmit returns the button that submits a field. The selector is the name of one in the site file.
function findSubmit(page, scope, field, selector) {
  const chosen = page.chosen(selector);
  if (chosen) return chosen[0] && innerButtonOf(page, chosen[0]);

  // A dialog often keeps its buttons in a footer outside the form. Some toolkits put many boxes in between,
  // and that far out only a button that says "log in" and comes after the field counts.
  const sharesForm = (button) => button.form && button.form === field.form;
  for (const [depth, part] of lineage(scope).slice(0, SUBMIT_SEARCH_DEPTH).entries()) {
    if (part !== scope && page.fieldsIn(part).length > page.fieldsIn(scope).length) break;
    const rated = page.buttons
      .filter((button) => within(part, button) || sharesForm(button))
      .map((button) => ({ button, score: rateSubmit(page, button, field) }));
    const winner = best(rated);
    if (!winner) continue;
    const barOutside = depth < NEAR_SUBMIT_DEPTH ? NEAR_SUBMIT_SCORE : FAR_SUBMIT_SCORE;
    const bar = within(scope, winner.button) ? 0 : barOutside;
    if (winner.score > bar) return winner.button;
  }
  return undefined;
}

// innerButtonOf returns the button in a custom element, or else the element itself.
function innerButtonOf(page, element) {
  if (!shadowOf(element)) return element;
  return page.buttons.find((button) => within(element, button)) ?? element;
}
