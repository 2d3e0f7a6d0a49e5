import { api, everyPage } from "../api/client";
import type { Tier } from "../api/model";
import { useQuery, type Query } from "../api/query";
import { rps } from "../format";
import { SelectField } from "../ui/Field";
import { Loaded } from "../ui/Loaded";
import { None } from "../ui/Table";
import { describeLimit } from "../usage/limits";

/** Every tier, the lowest rate first, and those with no rate last. */
export function useTiers(): Query<Tier[]> {
  return useQuery(async () => {
    const tiers = await everyPage((query) => api.GET("/tiers", { params: { query } }));
    return tiers.sort((a, b) => (a.rps ?? Number.MAX_VALUE) - (b.rps ?? Number.MAX_VALUE));
  }, []);
}

export function tierName(tiers: Tier[], id: string) {
  return id ? (tiers.find((tier) => tier.id === id)?.name ?? id) : <None>No tier</None>;
}

/** What a tier allows, such as "20 rps, 100,000 a month". */
export function describeTier(tier: Tier): string {
  const limits = Object.values(tier.limits).map(describeLimit);
  return (tier.rps === null ? limits : [rps(tier.rps), ...limits]).join(", ");
}

interface Props {
  value?: string;
  /** The text of the choice that sets no tier. */
  none?: string;
  onChange?: (tier: string) => void;
}

export function TierField({ value, none = "No tier", onChange }: Props) {
  return (
    <Loaded query={useTiers()}>
      {(tiers) => (
        <SelectField
          name="tier"
          label="Tier"
          choices={[
            ["", none],
            ...tiers.map((tier) => [tier.id, `${tier.name} (${describeTier(tier)})`] as const),
          ]}
          value={value}
          onChange={onChange}
          hint={tiers.length === 0 && <a href="/tiers?new=tier">Create the first tier</a>}
        />
      )}
    </Loaded>
  );
}
