import "vanilla-cookieconsent/dist/cookieconsent.css";
import { run } from "vanilla-cookieconsent";

wire($("form"));
const consentModal = { title: "Usiamo i cookie", acceptAllBtn: "Accetta tutti", acceptNecessaryBtn: "Rifiuta tutti" };
run({
  hideFromBots: false,
  disablePageInteraction: true,
  categories: { necessary: { readOnly: true }, analytics: {} },
  language: { default: "it", translations: { it: { consentModal, preferencesModal: { sections: [] } } } },
  onConsent({ cookie }) {
    note(cookie.categories.includes("analytics") ? "accepted" : "declined");
    $("form").hidden = false;
  },
});
