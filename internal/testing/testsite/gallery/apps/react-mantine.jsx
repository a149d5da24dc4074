import "@mantine/core/styles.css";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { Anchor, Button, MantineProvider, Modal, PasswordInput, PinInput, Switch, TextInput } from "@mantine/core";

function App() {
  const [form, setForm] = useState({ email: "", password: "", code: "", trust: false, owed: false });
  const set = (change) => setForm((old) => ({ ...old, ...change }));
  const send = (event) => {
    event.preventDefault();
    signIn(form.email, form.password).then(() => set({ owed: true }));
  };
  return (
    <MantineProvider>
      <form onSubmit={send}>
        <TextInput label="Email" value={form.email} onChange={(e) => set({ email: e.target.value })} />
        <PasswordInput label="Password" value={form.password} onChange={(e) => set({ password: e.target.value })} />
        <Anchor component="button" type="button" data-trap>Don't have an account? Register</Anchor>
        <Button type="submit">Login</Button>
      </form>
      <Modal opened={form.owed} onClose={() => note("trap")} title="Two-step check">
        <PinInput length={6} type="number" value={form.code} onChange={(code) => set({ code })} />
        <Switch label="Trust this browser for 30 days" checked={form.trust} onChange={(e) => set({ trust: e.target.checked })} />
        <Button onClick={() => verify(form.code, form.trust)}>Done</Button>
      </Modal>
    </MantineProvider>
  );
}
createRoot($("#root")).render(<App />);
