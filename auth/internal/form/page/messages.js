// What a page says about how things stand: that something went wrong, or that the person is signed in.

// A message is shorter than this many characters.
const MESSAGE_LIMIT = 400;
// A page of this many elements is too large to search for a sentence that reads like an error.
const LARGE_PAGE = 1500;
// The label of a button that signs out is shorter than this many characters.
const LOG_OUT_LABEL_LIMIT = 40;

const isAlert = (e) => is(e, "[role=alert]") || /error|invalid|danger/i.test(attributes(e, "class", "id"));

// showsError reports whether the page has marked the form as wrong.
function showsError(page, form) {
  const fields = page.fieldsIn(form.scope);
  if (fields.some((field) => is(field, "[aria-invalid=true], :user-invalid"))) return true;
  const alerts = page.elements.filter((e) => isAlert(e) && !within(e, form.scope));
  return alerts.some((e) => isShown(e) && textOf(e));
}

// errorText returns what the page says has gone wrong: the text of an alert, or
// else a sentence that reads like one. It is never cut, since half a secret cannot be masked.
function errorText(page) {
  const alerts = messagesOf(page.elements.filter((e) => isAlert(e) && e !== document.body));
  if (alerts.length) return alerts.find((text) => says.wrong(plain(text))) ?? alerts[0];
  if (page.elements.length >= LARGE_PAGE) return "";
  const readsLikeError = (e) => says.wrong(plain(ownTextOf(e).slice(0, MESSAGE_LIMIT)));
  return messagesOf(page.elements.filter(readsLikeError))[0] ?? "";
}

// messagesOf returns the texts of those elements that are notices.
function messagesOf(elements) {
  // The body counts too, on a page that is nothing but the notice.
  const isNotice = (e) => !is(e, "html, label, a, button") && !e.querySelector("input") && isShown(e);
  return elements
    .filter(isNotice)
    .map((e) => textOf(e, MESSAGE_LIMIT))
    .filter((text) => text.length > SCRAP_LENGTH && text.length < MESSAGE_LIMIT);
}

// offersLogOut reports whether the page has a way to sign out, even in a closed menu.
function offersLogOut(page) {
  return page.allButtons.some((button) => {
    const label = labelOf(button);
    return label.length < LOG_OUT_LABEL_LIMIT && says.logOut(label) && !closest(button, "article");
  });
}
