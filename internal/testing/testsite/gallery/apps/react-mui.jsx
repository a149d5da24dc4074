import { useState } from "react";
import { createRoot } from "react-dom/client";
import Button from "@mui/material/Button";
import Checkbox from "@mui/material/Checkbox";
import FormControlLabel from "@mui/material/FormControlLabel";
import IconButton from "@mui/material/IconButton";
import TextField from "@mui/material/TextField";

function App() {
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const [remember, setRemember] = useState(false);
  const endAdornment = <IconButton data-trap>◉</IconButton>;
  return (
    <div>
      <TextField label="Email" value={email} onChange={(e) => setEmail(e.target.value)} />
      <TextField label="Password" type="password" value={password} onChange={(e) => setPassword(e.target.value)} slotProps={{ input: { endAdornment } }} />
      <FormControlLabel label="Remember me" control={<Checkbox checked={remember} onChange={(e) => setRemember(e.target.checked)} />} />
      <Button data-trap>Sign in with Facebook</Button>
      <Button disabled={!email || !password} onClick={() => signIn(email, password, remember)}>Sign in</Button>
    </div>
  );
}
setTimeout(() => createRoot($("#root")).render(<App />), 1500);
