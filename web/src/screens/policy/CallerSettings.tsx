import { useLayoutEffect, useRef } from "preact/hooks";
import type { Settings } from "../../api/model";
import { ImportButton } from "../../parts/ImportDialog";
import { ForceField, LinesField, TextField } from "../../ui/Field";
import { NumberField } from "../../ui/NumberField";
import { Card } from "../../ui/Page";
import { betweenAddresses } from "../../ui/values";
import { setting } from "./settingsForm";

export function CallerSettings({ saved }: { saved: Settings }) {
  const optional = { code: true, placeholder: "none" };
  const canImport = !saved.managed_fields?.includes("trusted_proxies");
  return (
    <Card
      padded
      title="Who is calling"
      about="How a caller is found behind your proxies."
      actions={canImport && <ImportButton name="proxies">Import a CDN's list</ImportButton>}
    >
      <div class="aside-first">
        <TrustedProxies saved={saved.trusted_proxies?.join("\n") ?? ""} />
        <div class="fields">
          <TextField
            {...setting(saved, "client_ip_header")}
            label="Forwarding header"
            code
            required
            hint="Where trusted proxies put the client's address."
          />
          <NumberField
            {...setting(saved, "ipv6_prefix")}
            label="IPv6 prefix"
            required
            hint="The bits that make one caller, 48 to 128."
          />
          <TextField
            {...setting(saved, "token_header")}
            {...optional}
            label="Token header"
            hint="Read besides Authorization: Bearer."
          />
          <TextField
            {...setting(saved, "token_query")}
            {...optional}
            label="Token parameter"
            hint="A query parameter that may hold a token."
          />
          <TextField
            {...setting(saved, "session_cookie")}
            {...optional}
            label="Session cookie"
            hint="Tells apart browsers that share an address."
          />
        </div>
      </div>
    </Card>
  );
}

function TrustedProxies({ saved }: { saved: string }) {
  const box = useRef<HTMLDivElement>(null);
  const before = useRef(saved);
  // An import may change the saved list under an unsaved edit. Saving that edit must not undo the import.
  useLayoutEffect(() => {
    const list = box.current?.querySelector("textarea");
    if (list && list.value !== saved) list.value = mergeRanges(before.current, list.value, saved);
    before.current = saved;
  }, [saved]);
  return (
    <div ref={box} class="stack">
      <LinesField
        name="trusted_proxies"
        label="Trusted proxies"
        code
        rows={9}
        value={saved}
        hint="Peers whose forwarding header is believed, one range a line."
      />
      <ForceField />
    </div>
  );
}

/** Applies to `theirs` the additions and removals that made `mine` of `base`. */
function mergeRanges(base: string, mine: string, theirs: string): string {
  const ranges = (text: string) => new Set(text.split(betweenAddresses).filter(Boolean));
  const [original, edited] = [ranges(base), ranges(mine)];
  const kept = [...ranges(theirs)].filter((range) => edited.has(range) || !original.has(range));
  const added = [...edited].filter((range) => !original.has(range));
  return [...new Set([...kept, ...added])].join("\n");
}
