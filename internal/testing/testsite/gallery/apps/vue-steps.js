import { createApp } from "vue/dist/vue.esm-browser.prod.js";

createApp({
  data: () => ({ step: 1, user: "", password: "" }),
  methods: {
    send() {
      if (this.step++ === 2) signIn(this.user, this.password);
    },
  },
  template: `
    <h2>Iniciar sesión</h2>
    <form @submit.prevent="send">
      <input v-model.lazy="user" placeholder="Usuario" :disabled="step > 1">
      <input v-if="step > 1" v-model="password" type="password" placeholder="Contraseña">
      <button :disabled="!user">Siguiente</button>
    </form>`,
}).mount("#root");
