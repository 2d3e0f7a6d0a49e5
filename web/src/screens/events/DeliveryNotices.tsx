import { useCanWrite } from "../../account";
import { api, data } from "../../api/client";
import { useQuery } from "../../api/query";
import { plural } from "../../format";
import { href } from "../../location";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Notice";
import { isFailing, type Health } from "./Deliveries";
import { hostOf, readWebhooks } from "./Webhooks";

const every = 10_000;

/** Tells of each receiver that events do not reach. It shows nothing on a follower, which sends none. */
export function DeliveryNotices() {
  const isAdmin = useCanWrite();
  const mail = useQuery(() => data(api.GET("/mail")), [], { every }).data;
  const webhooks = useQuery(async () => (isAdmin ? readWebhooks() : []), [isAdmin], { every }).data;
  return (
    <>
      {mail && isFailing(mail) && <Failing title="Mail is not going out" health={mail} url="/mail" />}
      {webhooks?.filter(isFailing).map((webhook) => (
        <Failing
          key={webhook.id}
          title={`Events do not reach ${hostOf(webhook)}`}
          health={webhook}
          url={href("/webhooks", { deliveries: webhook.id })}
        />
      ))}
    </>
  );
}

function Failing({ title, health, url }: { title: string; health: Health; url: string }) {
  return (
    <Notice tone="warn" title={title} action={<Button href={url}>See the deliveries</Button>}>
      {plural(health.pending, "delivery is", "deliveries are")} waiting. The last attempt failed:{" "}
      {health.last_error}
    </Notice>
  );
}
