/** The addresses of the console's own pages. */

export const deploymentPath = (name: string) => `/deployments/${encodeURIComponent(name)}`;

export function runPath(name: string, run: number, resource?: string) {
  const query = resource === undefined ? "" : `?${new URLSearchParams({ resource })}`;
  return `${deploymentPath(name)}/runs/${run}${query}`;
}

export const updatePath = (name: string) => `/new?${new URLSearchParams({ name })}`;
