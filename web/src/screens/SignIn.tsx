import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api } from "../api/client";
import type { Schemas } from "../api/model";
import { Problem } from "../api/problem";
import { emit } from "../events";
import { Brand } from "../parts/Brand";
import { NewPassword, newPassword } from "../parts/NewPassword";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Form } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { Card, useTitle } from "../ui/Page";
import type { Values } from "../ui/values";

const signIn = (body: Schemas["SignIn"]) =>
  api.POST("/session", { body }).then(() => emit("session-changed"));

/** The sign-in page. `token` is the secret of a one-time link, which is tried first. */
export function SignIn({ token }: { token: string }) {
  const [refusal, setRefusal] = useState<string>();
  useEffect(() => {
    if (token) signIn({ token }).catch((cause: unknown) => setRefusal(Problem.of(cause).message));
  }, [token]);
  if (token && !refusal) return null;

  return (
    <SignedOutPage
      title="Sign in"
      footnote={
        <>
          No admin yet? Open the link in limiterd's log, or run <code>limiterd admins setup-link</code>. Lost
          your password? Run <code>limiterd admins reset-password NAME</code>.
        </>
      }
    >
      {refusal && (
        <Notice tone="bad">
          <p class="refusal">{refusal}</p>
        </Notice>
      )}
      <PasswordForm />
    </SignedOutPage>
  );
}

/** Covers a screen whose form has unsaved edits, until someone signs in. */
export function SignInAgain({ name }: { name: string }) {
  return (
    <Dialog title="Your sign-in has ended">
      <p class="dialog-note">Sign in again to go on. Your unsaved changes are kept.</p>
      <PasswordForm name={name} onSignedIn={() => emit("data-changed")} />
    </Dialog>
  );
}

function PasswordForm({ name, onSignedIn }: { name?: string; onSignedIn?: () => void }) {
  const submit = (values: Values) =>
    signIn({ name: values.text("name"), password: values.raw("password") }).then(onSignedIn);
  return (
    <Form verb="Sign in" onSubmit={submit}>
      <TextField name="name" label="Name" value={name} autocomplete="username" required autofocus={!name} />
      <TextField
        name="password"
        label="Password"
        password
        autocomplete="current-password"
        required
        autofocus={!!name}
      />
    </Form>
  );
}

export function SetUp({ token }: { token: string }) {
  const create = async (values: Values) => {
    await api.POST("/setup", { body: { token, name: values.text("name"), password: newPassword(values) } });
    emit("session-changed");
  };
  return (
    <SignedOutPage
      title="Create the first admin"
      footnote={
        <>
          This link works once. If there is an admin already, <a href="/">sign in</a>.
        </>
      }
    >
      <Form verb="Create and sign in" onSubmit={create}>
        <TextField name="name" label="Name" autocomplete="username" required autofocus />
        <NewPassword />
      </Form>
    </SignedOutPage>
  );
}

function SignedOutPage(props: { title: string; footnote: ComponentChildren; children: ComponentChildren }) {
  useTitle(props.title);
  return (
    <main class="signed-out stack">
      <Brand />
      <Card padded>
        <h1>{props.title}</h1>
        {props.children}
      </Card>
      <p class="muted">{props.footnote}</p>
    </main>
  );
}
