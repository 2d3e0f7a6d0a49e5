import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, data } from "./api/client";
import type { Nodes, Session, Status } from "./api/model";
import { useQuery } from "./api/query";
import { useEvent } from "./events";
import { useLocation } from "./location";
import { AccountMenu } from "./parts/AccountMenu";
import { Brand } from "./parts/Brand";
import { screenAt, sections } from "./routes";
import { Button } from "./ui/Button";
import { DiscardPrompt } from "./ui/DiscardPrompt";
import { Icon } from "./ui/Icon";
import { Badge, Notice } from "./ui/Notice";
import { Toasts } from "./ui/Toasts";

const every = 10_000;

export function Shell({ session }: { session: Session }) {
  const url = useLocation();
  const { entry, screen } = screenAt(url);
  const status = useQuery(() => data(api.GET("/status")), [], { every }).data;
  const nodes = useQuery(() => data(api.GET("/nodes")), [], { every }).data;
  const main = useRef<HTMLElement>(null);
  const [menuOpen, setMenuOpen] = useState(false);
  useEvent("navigated", () => setMenuOpen(false));

  // Like a page load, a new screen starts at its top, for the eye and for the keyboard.
  const shown = useRef(url.pathname);
  useLayoutEffect(() => {
    if (shown.current === url.pathname) return;
    shown.current = url.pathname;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [url.pathname]);

  return (
    <div class="shell">
      <header class={menuOpen ? "sidebar open" : "sidebar"}>
        <button type="button" class="button skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <Brand>
          {status?.demo && <Badge tone="warn">Demo</Badge>}
          <button
            type="button"
            class="button bare"
            aria-label="Menu"
            aria-expanded={menuOpen}
            onClick={() => setMenuOpen(!menuOpen)}
          >
            <Icon name={menuOpen ? "close" : "menu"} />
          </button>
        </Brand>
        <Menu entry={entry} clustered={!!nodes?.redis} isAdmin={session.role === "admin"} />
        <AccountMenu session={session} />
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        <Banners status={status} nodes={nodes} />
        {screen}
      </main>
      <DiscardPrompt />
      <Toasts />
    </div>
  );
}

function Menu({ entry, clustered, isAdmin }: { entry: string; clustered: boolean; isAdmin: boolean }) {
  return (
    <nav aria-label="Main">
      {Object.entries(sections).map(([section, routes]) => (
        <div key={section}>
          <p>{section}</p>
          {routes
            .filter(({ path, adminsOnly }) => (clustered || path !== "/nodes") && (isAdmin || !adminsOnly))
            .map(({ path, title, icon }) => (
              <a key={path} href={path} aria-current={path === entry ? "page" : undefined}>
                <Icon name={icon} />
                {title}
              </a>
            ))}
        </div>
      ))}
    </nav>
  );
}

/** What holds for the whole installation, and changes the meaning of every screen. */
function Banners({ status, nodes }: { status?: Status; nodes?: Nodes }) {
  const unwell = nodes?.items.filter(({ health }) => health !== "ok" && health !== "behind") ?? [];
  const toNodes = <Button href="/nodes">See the nodes</Button>;
  return (
    <>
      {status?.demo && (
        <p class="demo warn">
          <strong>This is a demo.</strong> Its customers, history and traffic are made up, and go when it
          stops.
        </p>
      )}
      {status?.shadow && (
        <Notice tone="warn" title="Shadow mode is on">
          Nothing is denied. What would have been is recorded under <a href="/breaches">breaches</a>.
        </Notice>
      )}
      {nodes?.redis?.connected === false ? (
        <Notice tone="bad" title="Redis cannot be reached" action={toNodes}>
          Each node decides from its own counters, so a caller may get more than its allowance. Usage is kept,
          and sharing resumes by itself.
        </Notice>
      ) : (
        unwell.length > 0 && (
          <Notice tone="warn" title="Not every node is well" action={toNodes}>
            {unwell
              .map(({ name, health }) =>
                health === "wrong_clock" ? `${name} has a wrong clock.` : `${name} is ${health}.`,
              )
              .join(" ")}
          </Notice>
        )
      )}
    </>
  );
}
