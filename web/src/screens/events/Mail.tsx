import { api, data } from "../../api/client";
import { useQuery } from "../../api/query";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { Deliveries, HealthCell } from "./Deliveries";

export function Mail() {
  const status = useQuery(() => data(api.GET("/mail")), [], { every: 5000 });
  const settings = useQuery(() => data(api.GET("/settings")), []);
  const types = settings.data?.mail_events ?? [];
  return (
    <Page
      title="Mail"
      about="Each of a customer's addresses is mailed about the events that the settings name."
    >
      <Loaded query={status}>
        {(mail) =>
          mail.configured ? (
            <>
              <Card padded title="Mail server" actions={<a href="/settings">Choose the events</a>}>
                <div>
                  <HealthCell health={mail} />
                </div>
                {settings.data && (
                  <p class="muted">
                    {types.length > 0
                      ? `Customers are mailed about ${types.join(", ")}.`
                      : "The settings name no event, so nobody is mailed."}
                  </p>
                )}
              </Card>
              <Deliveries about="Newest first. A mail is retried for three days." />
            </>
          ) : (
            <Card>
              <Empty icon="mail" title="Mail is off">
                Start limiterd with <code>--smtp-url</code> and <code>--mail-from</code> to mail customers.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
