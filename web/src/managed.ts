import { createContext } from "preact";

/** What the API says of an object that the file of `serve --policy` names. */
export interface Managed {
  managed?: boolean;
  managed_fields?: string[] | null;
}

/** The fields of the enclosing form that the policy file sets. They are shown, and cannot be edited. */
export const ManagedFields = createContext<string[]>([]);

/** Leaves out of a PATCH the fields that the policy file sets. */
export function withoutManaged<Body extends object>(body: Body, object: Managed): Body {
  return Object.fromEntries(
    Object.entries(body).filter(([field]) => !object.managed_fields?.includes(field)),
  ) as Body;
}
