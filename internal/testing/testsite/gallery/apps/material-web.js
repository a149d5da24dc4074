import "@material/web/button/filled-button.js";
import "@material/web/checkbox/checkbox.js";
import "@material/web/textfield/outlined-text-field.js";

const { email, password, stay } = $("form").elements;
$("form").onsubmit = (event) => {
  event.preventDefault();
  signIn(email.value, password.value, stay.checked);
};
