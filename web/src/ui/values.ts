import { Problem } from "../api/problem";

/** Reads a submitted form. An empty field is null, which the API takes for "not set". */
export class Values {
  private readonly data: FormData;

  constructor(form: HTMLFormElement) {
    this.data = new FormData(form);
  }

  /** The text exactly as typed, as a password needs. */
  raw(name: string): string {
    const value = this.data.get(name);
    return typeof value === "string" ? value : "";
  }

  text(name: string): string {
    return this.raw(name).trim();
  }

  number(name: string): number | null {
    return this.text(name) === "" ? null : Number(this.text(name));
  }

  /** The number in a field that is marked as required. */
  required(name: string): number {
    return Number(this.text(name));
  }

  /** Whether the form has the field or, of a checkbox, whether it is checked. */
  has(name: string): boolean {
    return this.data.has(name);
  }

  /** The entries between line breaks, or between whatever `separator` matches. */
  list(name: string, separator = /\n/): string[] {
    return this.text(name)
      .split(separator)
      .map((entry) => entry.trim())
      .filter((entry) => entry !== "");
  }

  /** Reads lines of "name: value". */
  pairs(field: string): Record<string, string> {
    const pairs = new Map<string, string>();
    for (const line of this.list(field)) {
      const [, name, value = ""] = /^([^:]+):(.*)$/.exec(line)?.map((part) => part.trim()) ?? [];
      if (!name) throw Problem.at(field, `Write "${line}" as name: value.`);
      if (pairs.has(name)) throw Problem.at(field, `${name} is given twice.`);
      pairs.set(name, value);
    }
    return Object.fromEntries(pairs);
  }

  /** The values of all the fields with this name, such as a group's checked boxes. */
  all(name: string): string[] {
    return this.data.getAll(name).filter((value) => typeof value === "string");
  }

  file(name: string): File | undefined {
    const value = this.data.get(name);
    return value instanceof File && value.name !== "" ? value : undefined;
  }

  /** A datetime-local field, taken as UTC. */
  time(name: string): string | null {
    return this.text(name) === "" ? null : new Date(`${this.text(name)}Z`).toISOString();
  }
}

export const betweenAddresses = /[\s,;]+/;
