import { emit } from "../events";
import { apiUrl } from "./client";
import { Problem } from "./problem";
import type { paths } from "./schema";

/** One sending of a file. Without an `etag` it is a preview; with one, it does what that preview showed. */
export interface Attempt {
  file: Blob;
  etag?: string;
  onProgress: (fraction: number) => void;
  signal: AbortSignal;
}

export interface Outcome<Report> {
  report: Report;
  etag: string;
}

interface FileRoute<Query, Report> {
  post: {
    parameters: { query?: Query };
    responses: { 200: { content: { "application/json": Report } } };
  };
}

type FilePath = { [P in keyof paths]: paths[P] extends FileRoute<unknown, unknown> ? P : never }[keyof paths];
type QueryOf<P extends FilePath> = paths[P] extends FileRoute<infer Query, unknown> ? Query : never;
type ReportOf<P extends FilePath> = paths[P] extends FileRoute<unknown, infer Report> ? Report : never;

/** Sends a file's bytes as they are. It uses XMLHttpRequest because fetch tells nothing of an upload's progress. */
export async function sendFile<P extends FilePath>(
  path: P,
  query: QueryOf<P>,
  { file, etag, onProgress, signal }: Attempt,
): Promise<Outcome<ReportOf<P>>> {
  const params = Object.entries({ ...(query as object), dry_run: etag === undefined });
  const request = new XMLHttpRequest();
  request.open(
    "POST",
    apiUrl(path, Object.fromEntries(params.map(([name, value]) => [name, String(value)]))),
  );
  request.setRequestHeader("Content-Type", "application/octet-stream");
  if (etag !== undefined) request.setRequestHeader("If-Match", etag);
  request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
  onProgress(0);
  signal.addEventListener("abort", () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });

  const { status, responseText } = request;
  if (status === 0)
    throw new Problem(0, "limiterd does not answer, or the file changed while it was being sent.");
  if ([401, 403].includes(status)) emit("session-changed");
  if (status !== 200) throw await Problem.from(new Response(responseText, { status }));
  // If a proxy has dropped the tag, this one matches nothing, so nothing is applied unseen.
  return { report: JSON.parse(responseText) as ReportOf<P>, etag: request.getResponseHeader("ETag") ?? '""' };
}
