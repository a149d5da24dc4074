import "vuetify/dist/vuetify.css";
import { createApp, h, reactive } from "vue";
import { createVuetify } from "vuetify";
import { VApp } from "vuetify/components/VApp";
import { VBtn } from "vuetify/components/VBtn";
import { VCheckbox } from "vuetify/components/VCheckbox";
import { VOtpInput } from "vuetify/components/VOtpInput";
import { VTextField } from "vuetify/components/VTextField";

const state = reactive({ email: "", password: "", stay: false, code: "", owed: false });
const model = (name) => ({ modelValue: state[name], "onUpdate:modelValue": (value) => (state[name] = value) });
const first = () => [
  h(VTextField, { label: "Adres e-mail", ...model("email") }),
  h(VTextField, { label: "Hasło", type: "password", ...model("password") }),
  h(VCheckbox, { label: "Nie wylogowuj mnie", ...model("stay") }),
  h(VBtn, { onClick: () => signIn(state.email, state.password, state.stay).then(() => (state.owed = true)) }, () => "Zaloguj się"),
];
const second = () => [h(VOtpInput, model("code")), h(VBtn, { disabled: state.code.length < 6, onClick: () => verify(state.code) }, () => "Wyślij")];
createApp({ render: () => h(VApp, () => h("div", state.owed ? second() : first())) }).use(createVuetify()).mount("#root");
