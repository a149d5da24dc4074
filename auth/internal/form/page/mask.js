// Hiding the secrets on a page, before a screenshot is taken.

const BLACKED_OUT = {
  transition: "none",
  color: "#000",
  "-webkit-text-fill-color": "#000",
  background: "#000",
  opacity: "1",
  filter: "brightness(0)",
};

// mask blacks out the secret fields, and any text in which the page repeats a secret.
function mask(secrets) {
  for (const element of walk()) {
    if (isSecretField(element, secrets)) blackOut(element);
    for (const node of childrenOf(element)) {
      if (node instanceof Text && holdsSecret(node.data, secrets)) {
        node.data = secrets.reduce((text, secret) => text.replaceAll(secret, "█████"), node.data);
      }
    }
  }
  return true;
}

const holdsSecret = (text, secrets) => secrets.some((secret) => text.includes(secret));

function isSecretField(element, secrets) {
  if (!is(element, "input, textarea")) return false;
  const isCodeBox = typed.has(element) && typed.get(element) === undefined;
  return isPassword(element) || holdsSecret(element.value, secrets) || isCodeBox;
}

function blackOut(field) {
  for (const [name, value] of Object.entries(BLACKED_OUT)) {
    field.style.setProperty(name, value, "important");
  }
}
