import { useState } from "react";
import { createRoot } from "react-dom/client";
import * as Checkbox from "@radix-ui/react-checkbox";
import * as Dialog from "@radix-ui/react-dialog";
import * as Tabs from "@radix-ui/react-tabs";
import { OTPInput } from "input-otp";

function Credentials({ onCode }) {
  const [remember, setRemember] = useState(false);
  async function send(event) {
    event.preventDefault();
    const data = new FormData(event.target);
    await signIn(data.get("email"), data.get("password"), remember);
    onCode();
  }
  return (
    <Tabs.Root defaultValue="new">
      <Tabs.List>
        <Tabs.Trigger value="new">Sign up</Tabs.Trigger>
        <Tabs.Trigger value="old">Sign in</Tabs.Trigger>
      </Tabs.List>
      <Tabs.Content value="new">
        <form data-trap><input type="email" /><input type="password" /><button>Create account</button></form>
      </Tabs.Content>
      <Tabs.Content value="old">
        <form onSubmit={send}>
          <input name="email" type="email" /><input name="password" type="password" />
          <Checkbox.Root id="r" checked={remember} onCheckedChange={setRemember} style={{ width: 16, height: 16 }} />
          <label htmlFor="r">Remember me</label>
          <button>Login</button>
        </form>
      </Tabs.Content>
    </Tabs.Root>
  );
}

function App() {
  const [owed, setOwed] = useState(false);
  const slots = ({ slots }) => slots.map((slot, i) => <b key={i} style={{ display: "inline-block", width: 30, height: 30 }}>{slot.char}</b>);
  return (
    <Dialog.Root>
      <Dialog.Trigger>Account</Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay style={{ position: "fixed", inset: 0, background: "#0008" }} />
        <Dialog.Content style={{ position: "fixed", top: 99, left: 99, background: "white" }}>
          <Dialog.Title>Welcome</Dialog.Title>
          {owed ? <OTPInput maxLength={6} onComplete={(code) => verify(code)} render={slots} /> : <Credentials onCode={() => setOwed(true)} />}
          <Dialog.Close data-trap aria-label="Close">×</Dialog.Close>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
createRoot($("#root")).render(<App />);
