import type { ComponentChildren } from "preact";
import { useQuery } from "../api/query";
import { readVersion, type Resource, type Version } from "../api/resources";
import { ManagedFields, type Managed } from "../managed";
import { Form } from "./Form";
import { Loaded } from "./Loaded";
import { Notice } from "./Notice";
import type { Values } from "./values";

interface Props<T> {
  resource: Resource<T, never, unknown>;
  id: string;
  verb: string;
  done: string;
  danger?: boolean;
  guarded?: boolean;
  /** Whether the action is ruled out for this object. The form then only shows it. */
  readOnly?: (object: T) => boolean;
  act: (values: Values, version: Version<T>) => Promise<unknown>;
  onCancel: () => void;
  children: (object: T) => ComponentChildren;
}

/** A form that acts on the version of an object that it shows, and on no later one. */
export function VersionForm<T extends object>({
  resource,
  id,
  verb,
  readOnly,
  act,
  children,
  ...form
}: Props<T>) {
  const query = useQuery(() => readVersion(resource, id), [resource, id], { pinned: true });
  return (
    <Loaded query={query}>
      {(version) => {
        const { managed, managed_fields: fields }: Managed = version.object;
        const locked = readOnly?.(version.object);
        return (
          <Form
            {...form}
            key={version.at.header["If-Match"]}
            verb={locked ? undefined : verb}
            onSubmit={(values) => act(values, version)}
            onReload={query.reload}
          >
            {managed && locked && (
              <Notice tone="info" title={`The policy file names this ${resource.noun}`}>
                Change it there. It is read-only here.
              </Notice>
            )}
            <ManagedFields.Provider value={locked ? [] : (fields ?? [])}>
              {children(version.object)}
            </ManagedFields.Provider>
          </Form>
        );
      }}
    </Loaded>
  );
}
