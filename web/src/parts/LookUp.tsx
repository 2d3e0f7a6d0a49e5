import { href, navigate } from "../location";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Values } from "../ui/values";
import { identityUrl, ruleUrl } from "./cells";

const label = "Address or identity";

/** The page for whatever was pasted. The server reads an address, with or without its port and brackets. */
function pageFor(text: string): string {
  if (text.startsWith("rule:")) return ruleUrl(text);
  if (/^(session|publisher|customer|descriptor):/.test(text)) return identityUrl(text);
  const address = text.replace(/^ip:/, "");
  return address.includes("/") ? identityUrl(`ip:${address}`) : href("/identity", { address });
}

export function LookUp() {
  return (
    <form
      class="row look-up"
      onSubmit={(event) => {
        event.preventDefault();
        navigate(pageFor(new Values(event.currentTarget).text("identity")));
      }}
    >
      <div class="search">
        <Icon name="search" />
        <input type="search" name="identity" required aria-label={label} placeholder={label} />
      </div>
      <Button submit>Look up</Button>
    </form>
  );
}
