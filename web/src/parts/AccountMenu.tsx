import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Session } from "../api/model";
import { emit } from "../events";
import { applyTheme, savedTheme, themes } from "../theme";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { TextField } from "../ui/Field";
import type { Values } from "../ui/values";
import { forgetUnsavedEdits, hasUnsavedEdits } from "../unsaved";
import { NewPassword, newPassword } from "./NewPassword";

/** Who is signed in, and what they can do for themselves in any role. */
export function AccountMenu({ session }: { session: Session }) {
  const [theme, setTheme] = useState(savedTheme);
  const [dialog, setDialog] = useState<"password" | "sign-out">();
  const close = () => setDialog(undefined);
  const next = themes[themes.indexOf(theme) + 1] ?? themes[0];
  const changeTheme = () => {
    applyTheme(next);
    setTheme(next);
  };
  return (
    <div class="account">
      <div class="who">
        <strong title={session.name}>{session.name}</strong>
        <small class="muted">{session.role === "admin" ? "Admin" : "Viewer, read-only"}</small>
      </div>
      <Button icon={theme} label={`Theme: ${theme}. Switch to ${next}`} onClick={changeTheme} />
      {!session.sso && (
        <Button icon="tokens" label="Change your password" onClick={() => setDialog("password")} />
      )}
      <Button icon="signOut" label="Sign out" onClick={() => setDialog("sign-out")} />
      {dialog === "password" && (
        <Confirm
          title="Change your password"
          verb="Save"
          done="Password changed"
          action={changePassword}
          onClose={close}
        >
          <p>This signs you out in every other browser.</p>
          <TextField
            name="current_password"
            label="Current password"
            password
            autocomplete="current-password"
            required
            autofocus
          />
          <NewPassword />
        </Confirm>
      )}
      {dialog === "sign-out" && (
        <Confirm title="Sign out?" verb="Sign out" done="Signed out" action={signOut} onClose={close}>
          <p>
            This browser will ask you to sign in again.
            {hasUnsavedEdits() && " Your unsaved changes will be lost."}
          </p>
        </Confirm>
      )}
    </div>
  );
}

function changePassword(values: Values) {
  return api.PUT("/session/password", {
    body: { current_password: values.raw("current_password"), password: newPassword(values) },
  });
}

async function signOut() {
  await api.DELETE("/session");
  forgetUnsavedEdits();
  emit("session-changed");
}
