import { api, data, type Call } from "./client";
import type { Binding, Customer, Rule, Schemas, Tier, Token } from "./model";

/** Names one version of an object. A write to any other is refused with a 412. */
interface At {
  path: { id: string };
  header: { "If-Match": string };
}

export interface Version<T> {
  object: T;
  at: At;
}

/** One kind of policy object: T as it is shown, Body as it is written, and Made as a create answers. */
export interface Resource<T, Body, Made = T> {
  noun: string;
  /** The policy file may set some of an object's fields, and leave the others to the app. */
  partlyManaged?: boolean;
  read: (path: At["path"]) => Call<T>;
  create: (body: Body, force?: boolean) => Promise<Made>;
  update: (at: At, body: Body, force?: boolean) => Promise<unknown>;
  remove: (at: At) => Promise<unknown>;
}

export async function withTag<T>(call: Call<T>) {
  return {
    object: await data(call),
    header: { "If-Match": (await call).response.headers.get("ETag") ?? "" },
  };
}

export async function readVersion<T>(resource: Resource<T, never, unknown>, id: string): Promise<Version<T>> {
  const { object, header } = await withTag(resource.read({ id }));
  return { object, at: { path: { id }, header } };
}

export const tiers: Resource<Tier, Schemas["NewTier"]> = {
  noun: "tier",
  read: (path) => api.GET("/tiers/{id}", { params: { path } }),
  create: (body) => data(api.POST("/tiers", { body })),
  update: (params, body) => api.PATCH("/tiers/{id}", { params, body }),
  remove: (params) => api.DELETE("/tiers/{id}", { params }),
};

export const customers: Resource<Customer, Schemas["NewCustomer"]> = {
  noun: "customer",
  partlyManaged: true,
  read: (path) => api.GET("/customers/{id}", { params: { path } }),
  create: (body) => data(api.POST("/customers", { body })),
  update: (params, body) => api.PATCH("/customers/{id}", { params, body }),
  remove: (params) => api.DELETE("/customers/{id}", { params }),
};

export const bindings: Resource<Binding, Schemas["NewBinding"]> = {
  noun: "binding",
  read: (path) => api.GET("/bindings/{id}", { params: { path } }),
  create: (body, force) => data(api.POST("/bindings", { params: { query: { force } }, body })),
  update: (at, body, force) => api.PATCH("/bindings/{id}", { params: { ...at, query: { force } }, body }),
  remove: (params) => api.DELETE("/bindings/{id}", { params }),
};

export const tokens: Resource<Token, Schemas["NewToken"], Schemas["IssuedToken"]> = {
  noun: "token",
  read: (path) => api.GET("/tokens/{id}", { params: { path } }),
  create: (body) => data(api.POST("/tokens", { body })),
  update: (params, body) => api.PATCH("/tokens/{id}", { params, body }),
  remove: (params) => api.DELETE("/tokens/{id}", { params }),
};

export const rules: Resource<Rule, Schemas["NewRule"]> = {
  noun: "rule",
  read: (path) => api.GET("/rules/{id}", { params: { path } }),
  create: (body) => data(api.POST("/rules", { body })),
  update: (params, body) => api.PATCH("/rules/{id}", { params, body }),
  remove: (params) => api.DELETE("/rules/{id}", { params }),
};
