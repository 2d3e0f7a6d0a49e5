interface Body {
  title?: string;
  detail?: string;
  errors?: { location?: string; message?: string }[] | null;
}

export interface FieldError {
  /** The field's name in the request, such as "limit.count"; empty when the error is not a field's. */
  field: string;
  message: string;
}

// The server tells a program which query parameter overrides a refusal. A form offers a checkbox instead.
const overrideAdvice = /; [^;"]*?\b(force|replace)=true[^;]*/g;

const withoutAdvice = (message: string) => message.replace(overrideAdvice, "");

/** A failed request. Status 0 means that no answer came. */
export class Problem extends Error {
  readonly fields: FieldError[];
  /** The query parameters that would override the refusal, such as "force". */
  readonly options: string[];

  constructor(
    readonly status: number,
    message: string,
    fields: FieldError[] = [],
  ) {
    super(withoutAdvice(message));
    this.fields = fields.map((error) => ({ ...error, message: withoutAdvice(error.message) }));
    this.options = [...message.matchAll(overrideAdvice)].map(([, option = ""]) => option);
  }

  /** Whether asking again may work later, or after a new sign-in. */
  get temporary(): boolean {
    return [0, 401, 429].includes(this.status) || this.status >= 500;
  }

  static of(cause: unknown): Problem {
    return cause instanceof Problem ? cause : new Problem(0, String(cause));
  }

  static at(field: string, message: string): Problem {
    return new Problem(422, message, [{ field, message }]);
  }

  static async from(response: Response): Promise<Problem> {
    // A proxy in front of the daemon may answer with a page of its own.
    const body = (await response.json().catch(() => ({}))) as Body;
    const fields = (body.errors ?? []).map(({ location = "", message = "" }) => ({
      field: location.replace(/^(body|query|path)\.?/, "").replace(/\[\d+\]$/, ""),
      message,
    }));
    return new Problem(response.status, body.detail ?? body.title ?? `HTTP ${response.status}`, fields);
  }
}
