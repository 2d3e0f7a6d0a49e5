import type { AuditEntry } from "../../api/model";
import { count } from "../../format";

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === "object" && value !== null;

export const inWords = (name: string): string => name.replace("api_", "API ").replaceAll("_", " ");

/** What people know an object by: a binding by its range, a limit by its name, and the rest by their ids. */
function nameOf(object: unknown): string | undefined {
  const names = isObject(object) ? [object.cidr, object.limit_name, object.id] : [];
  return names.find((name) => typeof name === "string");
}

/** The field that names each kind of object whose id is made up by the server. */
const namedBy: Record<string, string> = {
  binding: "cidr",
  api_token: "name",
  webhook: "url",
  ingest: "file",
};

export function subject({ kind, object, count: objects, before, after }: AuditEntry): string {
  if (objects > 1 && !object) return `${inWords(kind)} × ${count(objects)}`;
  const fields = after ?? before;
  if (!isObject(fields)) return `${inWords(kind)} ${object}`;
  const name = fields[namedBy[kind] ?? ""];
  const owner = typeof fields.customer === "string" && fields.customer && ` of ${fields.customer}`;
  return `${inWords(kind)} ${typeof name === "string" && name ? name : object}${owner || ""}`;
}

export interface Difference {
  /** The path to the value, such as "limits.monthly.count". */
  field: string;
  before: string;
  after: string;
  /** Of a list, `before` has only the entries that were removed, and `after` those that were added. */
  isList: boolean;
}

/** Compares what an entry's objects were with what they became, value by value. */
export function differences(entry: AuditEntry): Difference[] {
  const [before, after] = [flatten(entry.before), flatten(entry.after)];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((field) => {
      const [old, now] = [before.get(field) ?? "", after.get(field) ?? ""];
      if (typeof old === "string" && typeof now === "string")
        return { field, before: old, after: now, isList: false };
      return { field, before: missingFrom(now, old), after: missingFrom(old, now), isList: true };
    })
    .filter((difference) => difference.before !== difference.after);
}

type Leaf = string | string[];

function missingFrom(list: Leaf, entries: Leaf): string {
  const present = new Set([list].flat());
  return [entries]
    .flat()
    .filter((entry) => entry && !present.has(entry))
    .join(", ");
}

/** Lists the plain values and lists in a tree by their paths. An object in a list goes by its name. */
function flatten(value: unknown, path = "", leaves = new Map<string, Leaf>()): Map<string, Leaf> {
  const below = (name: string) => (path ? `${path}.${name}` : name);
  if (Array.isArray(value) && !value.some(isObject)) {
    leaves.set(path, value.map(String));
  } else if (Array.isArray(value)) {
    value.forEach((item: unknown, i) => flatten(item, below(nameOf(item) ?? String(i + 1)), leaves));
  } else if (isObject(value)) {
    for (const [name, inner] of Object.entries(value)) flatten(inner, below(name), leaves);
  } else if (value != null) {
    leaves.set(path, typeof value === "string" ? value : JSON.stringify(value));
  }
  return leaves;
}
