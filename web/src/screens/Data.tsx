import type { ComponentChildren } from "preact";
import { useCanWrite } from "../account";
import { api, apiUrl, data } from "../api/client";
import { useQuery } from "../api/query";
import { count, minute, plural, rate, relative } from "../format";
import { ImportButton } from "../parts/ImportDialog";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { Card, Page, Stat, Stats } from "../ui/Page";
import { BindingImport, ProxyImport } from "./AddressImports";
import { PolicyImport, UsageImport } from "./DataImports";
import { Ingests } from "./Ingests";

export function Data() {
  const status = useQuery(() => data(api.GET("/status")), [], { every: 5000 });
  const canWrite = useCanWrite();
  return (
    <Page
      title="Import and backup"
      about="Every import shows a preview first, and is applied whole or not at all."
    >
      <Loaded query={status}>
        {({ last_backup: backup, database_bytes: bytes, counts, revision, version, started }) => (
          <Stats>
            <Stat
              label="Last backup"
              value={backup ? relative(backup) : <span class="toned warn">Never</span>}
            >
              {backup && `${minute(backup)} UTC`}
            </Stat>
            <Stat label="Database" value={rate(bytes / 1e6)} unit="MB" />
            <Stat label="Policy revision" value={count(revision)}>
              {plural(counts.customers, "customer")}, {plural(counts.bindings, "binding")}
            </Stat>
            <Stat label="Started" value={relative(started)}>
              Version {version}
            </Stat>
          </Stats>
        )}
      </Loaded>
      <div class="pair">
        <Task title="Backup" about="A consistent copy of the whole database, taken while checks go on.">
          <Button icon="download" download href={apiUrl("/backup")} disabled={!canWrite}>
            Download a backup
          </Button>
        </Task>
        <Task
          title="Policy as a file"
          about="Settings, tiers, customers, bindings and rules as YAML, with no secret."
        >
          <Button icon="download" download href={apiUrl("/policy")}>
            Export the policy
          </Button>
          <ImportButton name="policy">Import a policy</ImportButton>
        </Task>
        {canWrite && (
          <>
            <Task
              title="Address lists"
              about="A customer's ranges in the form that they sent, or those of your CDN."
            >
              <ImportButton name="bindings">Import bindings</ImportButton>
              <ImportButton name="proxies">Import trusted proxies</ImportButton>
            </Task>
            <Task
              title="Usage history"
              about="Five-minute counts from before limiterd, so that p95 starts with a past."
            >
              <ImportButton name="usage">Import usage</ImportButton>
            </Task>
          </>
        )}
      </div>
      <Ingests />
      <BindingImport />
      <ProxyImport />
      <UsageImport />
      <PolicyImport />
    </Page>
  );
}

function Task({ title, about, children }: { title: string; about: string; children: ComponentChildren }) {
  return (
    <Card padded title={title} about={about}>
      <div class="row">{children}</div>
    </Card>
  );
}
