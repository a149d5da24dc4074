// The page in between that asks which account, workspace or organization to use.
//
// An entry is { caption, button, select }. To take it, the field of "select" is
// given its value, and then the button is pressed.

function asksToChoose(scene, request) {
  if (scene.fields.length || !says.choose(scene.heading)) return undefined;
  const entries = entriesOf(scene);
  if (!entries.length) return undefined;
  const chosen = request.choose ? pickByCaption(entries, request.choose) : undefined;
  if (!chosen && !says.choosable(scene.heading)) return undefined;

  const entry = chosen ?? obviousEntry(scene, entries, request);
  return {
    kind: "chooser",
    labels: entries.map(({ caption }) => caption),
    choice: entry?.caption,
    button: entry?.button,
    select: entry?.select,
  };
}

// obviousEntry returns the one entry that names the user, or else the only one if the site file asks for no other.
function obviousEntry(scene, entries, { user, choose }) {
  const wordsOf = ({ caption }) => caption.toLowerCase().split(/[\s()<>,]+/);
  const own = onlyOne(entries.filter((entry) => wordsOf(entry).includes(user.toLowerCase())));
  if (own) return own;
  if (choose || entries.length !== 1) return undefined;

  // The provider may remember someone else.
  const [entry] = entries;
  const isSomeoneElse = user.includes("@") && entry.caption.includes("@");
  if (!isSomeoneElse) return entry;
  const another = scene.button(says.another);
  return another && { caption: captionOf(another), button: another };
}

// entriesOf returns what a chooser offers: the options of its list, its radio buttons, or its buttons and links.
function entriesOf(scene) {
  const button = goButtonOf(scene);
  const entryFor = (caption, field, value) => ({ caption, select: { field, value }, button });

  const list = scene.inside.find((e) => is(e, "select") && isShown(e) && !/lang|locale/.test(meaningOf(e)));
  if (list) {
    const options = [...list.options].filter((option) => option.value && !option.disabled);
    return options.map((option) => entryFor(option.text, list, option.value));
  }

  const isDrawn = (radio) => [radio, ...radio.labels].some((part) => isShown(part));
  const radios = scene.inside.filter((e) => is(e, "input[type=radio]") && isDrawn(e));
  if (radios.length) return radios.map((radio) => entryFor(captionOf(radio) || radio.value, radio, radio.value));

  return scene.buttons.filter((e) => isEntryLabel(labelOf(e))).map((e) => ({ caption: captionOf(e), button: e }));
}

// goButtonOf returns the button that confirms what is picked from a list or from radio buttons.
function goButtonOf(scene) {
  const goesOn = (label) => says.next(label) || says.choose(label) || says.logIn(label);
  const byLabel = scene.button((label) => goesOn(label) && !isRefusal(label));
  return byLabel ?? scene.buttons.find((button) => button.type === "submit");
}

function isEntryLabel(label) {
  if (!label) return false;
  if (says.logOut(label) || says.another(label) || says.forgot(label)) return false;
  const [firstWord] = label.split(" ");
  const isSmallPrint = says.smallPrint(label) && /^(terms|privacy|help|learn|legal|imprint)/.test(label);
  return !says.notAnEntry(firstWord) && !isSmallPrint;
}
