import { useLayoutEffect, useRef } from "preact/hooks";
import { SignedIn, useSession } from "./account";
import { navigate, useLocation } from "./location";
import { SetUp, SignIn, SignInAgain } from "./screens/SignIn";
import { Shell } from "./Shell";
import { Loaded } from "./ui/Loaded";
import { hasUnsavedEdits } from "./unsaved";

export function App() {
  const { pathname, hash } = useLocation();
  const query = useSession();
  const session = query.data;

  // When a sign-in ends under a form with unsaved edits, the screen stays mounted so that they survive.
  const lastSession = useRef(session);
  if (session || !hasUnsavedEdits()) lastSession.current = session;
  const shown = lastSession.current;

  // A one-time link has done its work once someone is signed in.
  const isLink = pathname === "/setup" || pathname === "/sign-in";
  useLayoutEffect(() => {
    if (session && isLink) navigate("/", { replace: true });
  }, [session, isLink]);

  if (shown) {
    return (
      <SignedIn.Provider value={shown}>
        <Shell session={shown} />
        {!session && <SignInAgain session={shown} />}
      </SignedIn.Provider>
    );
  }
  if (session === undefined) {
    return (
      <main>
        <Loaded query={query}>{() => null}</Loaded>
      </main>
    );
  }
  return pathname === "/setup" ? (
    <SetUp token={hash.slice(1)} />
  ) : (
    <SignIn token={isLink ? hash.slice(1) : ""} />
  );
}
