import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, apiUrl, data } from "../api/client";
import type { Schemas, Session } from "../api/model";
import { Problem } from "../api/problem";
import { useQuery } from "../api/query";
import { emit } from "../events";
import { useParam } from "../location";
import { Brand } from "../parts/Brand";
import { NewPassword, newPassword } from "../parts/NewPassword";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Form } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Card, useTitle } from "../ui/Page";
import type { Values } from "../ui/values";

const signIn = (body: Schemas["SignIn"]) =>
  api.POST("/session", { body }).then(() => emit("session-changed"));

/** Asks which ways of signing in are on, and why single sign-on was refused if the URL says that it was. */
function useMethods() {
  const error = useParam("error");
  return useQuery(() => data(api.GET("/sign-in/methods", { params: { query: { error } } })), [error]);
}

/** The sign-in page. `token` is the secret of a one-time link, which is tried first. */
export function SignIn({ token }: { token: string }) {
  const methods = useMethods();
  const [linkRefusal, setLinkRefusal] = useState<string>();
  useEffect(() => {
    if (token) signIn({ token }).catch((cause: unknown) => setLinkRefusal(Problem.of(cause).message));
  }, [token]);
  if (token && !linkRefusal) return null;

  const refusal = linkRefusal ?? methods.data?.refusal;
  return (
    <SignedOutPage
      title="Sign in"
      footnote={
        methods.data?.password && (
          <>
            No admin yet? Open the link in limiterd's log, or run <code>limiterd admins setup-link</code>.
            Lost your password? Run <code>limiterd admins reset-password NAME</code>.
          </>
        )
      }
    >
      {refusal && (
        <Notice tone="bad">
          <p class="refusal">{refusal}</p>
        </Notice>
      )}
      <Loaded query={methods}>
        {({ sso, password }) => (
          <>
            {sso && <SingleSignOn target="_self" />}
            {sso && password && <p class="or muted">or</p>}
            {password && <PasswordForm />}
          </>
        )}
      </Loaded>
    </SignedOutPage>
  );
}

/** Covers a screen whose form has unsaved edits, until someone signs in. */
export function SignInAgain({ session }: { session: Session }) {
  return (
    <Dialog title="Your sign-in has ended">
      <div class="dialog-note stack">
        <p>Sign in again to go on. Your unsaved changes are kept{session.sso ? " in this tab" : ""}.</p>
        {session.sso && <SingleSignOn target="_blank" />}
      </div>
      {!session.sso && <PasswordForm name={session.name} />}
    </Dialog>
  );
}

/** A link with a target is left to the browser, which must leave the app for the provider. */
function SingleSignOn({ target }: { target: "_self" | "_blank" }) {
  const view = location.pathname === "/sign-in" ? "/" : location.pathname + location.search;
  return (
    <a class="button primary" target={target} href={apiUrl("/sso/start", { return_to: view })}>
      Sign in with single sign-on
    </a>
  );
}

function PasswordForm({ name }: { name?: string }) {
  const submit = (values: Values) => signIn({ name: values.text("name"), password: values.raw("password") });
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
