/** What can happen to a customer, by the type of its event. */
export const eventTypes = [
  ["customer.above_tier", "Its traffic is above its tier"],
  ["customer.enforcement_scheduled", "Its enforcement is scheduled"],
  ["customer.enforcement_cancelled", "Its enforcement is called off"],
  ["customer.state_changed", "Its state changes"],
  ["valve.tripped", "Its safety valve trips"],
  ["valve.closed", "Its safety valve closes"],
  ["quota.warning", "It has used 80% of a quota"],
  ["quota.exhausted", "It has used up a quota"],
  ["month.closed", "A month closes"],
  ["p95.revised", "A final p95 is revised"],
] as const;
