import { useState } from "preact/hooks";
import { useCanWrite } from "../../account";
import { api, data, everyPage } from "../../api/client";
import type { Schemas } from "../../api/model";
import { Problem } from "../../api/problem";
import { useQuery } from "../../api/query";
import { abridged } from "../../format";
import { here, href, useParam } from "../../location";
import { Button } from "../../ui/Button";
import { NewButton } from "../../ui/Editors";
import { Empty, Loaded } from "../../ui/Loaded";
import { Notice, type Tone } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { Subline, Table } from "../../ui/Table";
import { Deliveries, HealthCell } from "./Deliveries";
import { WebhookDialogs } from "./WebhookDialogs";

type Webhook = Schemas["WebhookStatus"];

export const readWebhooks = () => everyPage((query) => api.GET("/webhooks", { params: { query } }));

/** A URL without the user, path and query, any of which may be a secret. */
export const hostOf = ({ url }: Webhook): string => /\/\/(?:[^/?#]*@)?([^/?#]*)/.exec(url)?.[1] ?? url;

export function Webhooks() {
  return (
    <Page
      title="Webhooks"
      about="Each gets customers' events as signed POST requests, which are retried for three days."
      actions={<NewButton noun="webhook" />}
    >
      {useCanWrite() ? (
        <WebhookList />
      ) : (
        <Card>
          <Empty icon="lock" title="Only admins can see webhooks" />
        </Card>
      )}
    </Page>
  );
}

function WebhookList() {
  const list = useQuery(readWebhooks, [], { every: 5000 });
  const shownId = useParam("deliveries");
  const shown = list.data?.find(({ id }) => id === shownId) ?? list.data?.[0];
  const [test, setTest] = useState<[Tone, string, string?]>();

  async function sendTest(webhook: Webhook) {
    const host = hostOf(webhook);
    setTest(["info", `Sending a test to ${host}…`]);
    try {
      const result = await data(api.POST("/webhooks/{id}/test", { params: { path: { id: webhook.id } } }));
      if (!result.delivered) throw new Problem(0, result.error);
      setTest(["good", `${host} took the test`, `It answered ${result.status}.`]);
    } catch (cause) {
      setTest(["bad", `The test to ${host} failed`, Problem.of(cause).message]);
    }
    list.reload();
  }

  const actions = (webhook: Webhook) => (
    <>
      <Button icon="send" label={`Test ${hostOf(webhook)}`} onClick={() => void sendTest(webhook)} />
      <Button icon="edit" label={`Edit ${hostOf(webhook)}`} href={here({ edit: webhook.id })} />
      <Button icon="delete" label={`Delete ${hostOf(webhook)}`} href={here({ delete: webhook.id })} />
    </>
  );

  return (
    <>
      {test && (
        <div role="status">
          <Notice tone={test[0]} title={test[1]}>
            {test[2]}
          </Notice>
        </div>
      )}
      <Card>
        <Loaded query={list}>
          {(webhooks) => (
            <Table
              label="Webhooks"
              rows={webhooks}
              rowKey={(webhook) => webhook.id}
              columns={[
                { title: "Receiver and events", kind: "text", cell: receiver },
                {
                  title: "State",
                  kind: "text",
                  cell: (webhook) => <HealthCell health={webhook} disabled={webhook.disabled} />,
                },
                { title: "Actions", kind: "actions", cell: actions },
              ]}
              empty={
                <Empty icon="send" title="No webhooks yet">
                  Add one, and your billing or chat system hears when a customer outgrows its tier, uses up a
                  quota or has a month closed.
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
      {shown && <Deliveries key={shown.id} webhook={shown.id} about={`To ${hostOf(shown)}, newest first`} />}
      <WebhookDialogs webhooks={list.data ?? []} />
    </>
  );
}

function receiver({ id, url, events }: Webhook) {
  return (
    <>
      <a href={href("/webhooks", { deliveries: id })}>{url}</a>
      <Subline>{abridged(events) || "Every event"}</Subline>
    </>
  );
}
