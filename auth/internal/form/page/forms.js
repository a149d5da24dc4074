// Choosing among the forms of each step: the user name, the password, the one-time code.
//
// A form is { step, score, scope, user, password, boxes, submit, tick }. A
// score of SURE or more is acted on at once; one below zero is no sign-in form.
const SURE = 4;

const bestForm = (forms) => best(forms.filter((form) => form.score >= 0));

// mainFieldOf returns the field that stands for a form, if there is a form.
const mainFieldOf = (form) => form?.password ?? form?.user ?? form?.boxes[0];

// findForm returns the page's best form for any step.
function findForm(page, passwordSent) {
  const code = codeForm(page);
  if (code && passwordSent) return code;

  const passwords = passwordCandidates(page);
  const users = userCandidates(page, code);
  const byPassword = bestForm(passwords.map((field) => passwordForm(page, field)));
  if (byPassword) return { ...byPassword, boxes: boxesWithin(byPassword, code) };
  const byUser = bestForm(users.map((field) => userForm(page, field)));
  if (byUser) return byUser;
  return code && { ...code, score: 0 };
}

function passwordCandidates(page) {
  const fields = page.chosenFields("password") ?? page.fields.filter(isPassword);
  return fields.filter((field) => !field.disabled);
}

function userCandidates(page, code) {
  const mayBeUser = (field) => rateUser(page, field) > 0 && !code?.boxes.includes(field);
  const isSettled = (field) => field.readOnly && field.value;
  const fields = page.chosenFields("user") ?? page.fields.filter(mayBeUser);
  return fields.filter((field) => !field.disabled && !isSettled(field));
}

// boxesWithin returns the code's boxes if they are in this form. A few forms ask for the code with the password.
function boxesWithin({ scope, user, password }, code) {
  const together = code?.boxes.every((box) => within(scope, box) && box !== user && box !== password);
  return together ? code.boxes : undefined;
}
