// Finding the form that asks for a one-time code.

const MIN_CODE_LENGTH = 6;
const MAX_CODE_LENGTH = 8;

// A box of a row takes at most MAX_BOX_LENGTH characters, or is narrower than BOX_WIDTH pixels.
const MAX_BOX_LENGTH = 4;
const BOX_WIDTH = 80;

// A single field needs this score to be the code's, and a higher one beside a password.
const CODE_SCORE = 2;
const CODE_SCORE_BESIDE_PASSWORD = 3;

// capacityOf is how many characters go in one box of a row. Some rows allow two
// or six in each, to catch a paste.
const capacityOf = (box) => (box.maxLength === 3 || box.maxLength === 4 ? box.maxLength : 1);

function codeForm(page) {
  const boxes = findBoxes(page);
  if (!boxes.length) return undefined;
  const scope = page.scopeOf(boxes.at(-1));
  return {
    step: "code",
    score: SURE,
    scope,
    boxes,
    submit: findSubmit(page, scope, boxes.at(-1), "verify"),
    tick: findTick(page, scope, "trust"),
  };
}

// findBoxes returns the field, or the row of fields, for a one-time code.
function findBoxes(page) {
  return page.chosenFields("code") ?? findRowOfBoxes(page) ?? findSingleBox(page);
}

function isNarrow(field) {
  const takesFewCharacters = field.maxLength > 0 && field.maxLength <= MAX_BOX_LENGTH;
  return takesFewCharacters || field.getBoundingClientRect().width < BOX_WIDTH;
}

// findRowOfBoxes returns undefined if there is no row, and no boxes if the row is too long for a code.
function findRowOfBoxes(page) {
  const narrow = page.fields.filter(isNarrow);
  if (!narrow.length) return undefined;
  for (const part of lineage(narrow[0])) {
    const row = narrow.filter((field) => within(part, field));
    const length = row.reduce((sum, box) => sum + capacityOf(box), 0);
    if (row.length > 1 && length >= MIN_CODE_LENGTH) return length <= MAX_CODE_LENGTH ? row : [];
  }
  return undefined;
}

function findSingleBox(page) {
  const winner = best(page.fields.map((field) => ({ field, score: rateCodeField(page, field) })));
  if (!winner) return [];
  const besidePassword = !page.codeOwed && page.fields.some((field) => isPassword(field) && field !== winner.field);
  const bar = besidePassword ? CODE_SCORE_BESIDE_PASSWORD : CODE_SCORE;
  return winner.score >= bar ? [winner.field] : [];
}

function rateCodeField(page, field) {
  if (autocompletes(field, "one-time-code") && !says.spareCode(namesOf(field))) return 9;
  const meaning = meaningOf(field);
  if (isLastingPassword(field, meaning)) return 0;
  if (field.type === "email" || typed.get(field)) return 0;
  if (says.otherField(meaning) || says.humanCheck(meaning) || says.spareCode(meaning)) return 0;

  const takesDigits = field.inputMode === "numeric" || /tel|number/.test(field.type) || /0-9|\\d/.test(field.pattern);
  const fitsCode = field.maxLength >= MIN_CODE_LENGTH && field.maxLength <= MAX_CODE_LENGTH;
  let score = 0;
  if (says.code(meaning)) score += 2;
  if (takesDigits) score += 1;
  if (fitsCode) score += 1;
  if (page.codeOwed && isLastToFill(page, field)) score += 2;
  return score;
}

// isLastingPassword reports whether a field is for a password, and not for a "one-time password".
function isLastingPassword(field, meaning) {
  if (!isPassword(field) || !says.password(meaning)) return false;
  return !says.factor(meaning) && !/one time/.test(meaning);
}

// isLastToFill reports whether every other field of a field's form has a value.
function isLastToFill(page, field) {
  return page.fieldsIn(page.scopeOf(field)).every((other) => other === field || other.value);
}
