import type { Problem } from "./types";

/** A request that was refused, or that got no answer from Mortise. */
export class ApiError extends Error {
  constructor(
    /** Zero if nothing answered. */
    readonly status: number,
    /** Missing if the answer came from something else, such as a proxy. */
    readonly problem?: Problem,
  ) {
    super(
      problem?.detail ??
        (status === 0
          ? "The server cannot be reached."
          : `The server answered with status ${status}.`),
    );
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const problemOf = (error: unknown) =>
  error instanceof ApiError ? error.problem : undefined;

const isProblem = (body: unknown): body is Problem =>
  typeof body === "object" && body !== null && "detail" in body && "diagnostics" in body;

/** The body of a successful answer. Anything else is thrown as an `ApiError`. */
export async function body<T>(
  request: Promise<{ data?: T; error?: unknown; response: Response }>,
): Promise<T> {
  const { data, error, response } = await request.catch(() => {
    throw new ApiError(0);
  });
  if (!response.ok) throw new ApiError(response.status, isProblem(error) ? error : undefined);
  return data as T;
}
