/** Turns resources into the nodes of a graph, folding look-alikes together when there are many. */

import type { ResourceState, ResourceStatus } from "../api/types";

export interface GraphNode {
  id: string;
  label: string;
  members: ResourceStatus[];
  /** The nodes that it is built on. */
  needs: string[];
}

/** The states, from the one that most needs attention. */
const URGENCY: ResourceState[] = [
  "failed",
  "working",
  "blocked",
  "unfinished",
  "pending",
  "replaced",
  "ready",
];
const FEWEST_TWINS = 6;

export function tally(resources: ResourceStatus[]) {
  return URGENCY.map((state) => ({
    state,
    count: resources.filter((it) => it.status === state).length,
  })).filter(({ count }) => count > 0);
}

export const byUrgency = (a: ResourceStatus, b: ResourceStatus) =>
  URGENCY.indexOf(a.status) - URGENCY.indexOf(b.status);

/** An object that has been replaced shares its name with its successor. */
export const idOf = ({ name, status }: ResourceStatus) =>
  status === "replaced" ? `${name} (old)` : name;

const family = (name: string) => name.replace(/\[(\d+|"(?:[^"\\]|\\.)*")\]/g, "[*]");

function group<T>(items: T[], key: (item: T) => string) {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const found = groups.get(key(item));
    if (found) found.push(item);
    else groups.set(key(item), [item]);
  }
  return [...groups.values()];
}

function link(
  groups: { label: string; members: [ResourceStatus, ...ResourceStatus[]] }[],
): GraphNode[] {
  const owner = new Map(
    groups.flatMap(({ members }) => members.map((it) => [idOf(it), idOf(members[0])])),
  );
  return groups.map(({ label, members }) => {
    const id = idOf(members[0]);
    const needs = members
      .flatMap((it) => it.depends_on)
      .flatMap((name) => owner.get(name) ?? owner.get(`${name} (old)`) ?? []);
    return { id, label, members, needs: [...new Set(needs)].filter((it) => it !== id).sort() };
  });
}

/**
 * Folding makes one node of the members of a `count` or `for_each`, and then one of any six or more
 * nodes with the same type and the same neighbours.
 */
export function toNodes(resources: ResourceStatus[], fold: boolean): GraphNode[] {
  // The server's order changes as a run goes on, and the drawing must not.
  const sorted = resources.toSorted((a, b) => collator.compare(idOf(a), idOf(b)));
  const families = group(sorted, (it) => (fold ? family(it.name) : idOf(it))).map((members) => ({
    label: fold && members.length > 1 ? family(members[0].name) : idOf(members[0]),
    members,
  }));
  const nodes = link(families);
  if (!fold) return nodes;

  const users = new Map(nodes.map((node) => [node.id, [] as string[]]));
  for (const node of nodes) for (const need of node.needs) users.get(need)?.push(node.id);
  const place = new Map(
    nodes.map((node) => [node.id, JSON.stringify([node.needs, users.get(node.id)])]),
  );
  const twins = group(
    families,
    ({ members: [first] }) => `${first.type} ${place.get(idOf(first)) ?? ""}`,
  );
  return link(
    twins.flatMap(([first, ...rest]) =>
      rest.length + 1 < FEWEST_TWINS
        ? [first, ...rest]
        : [
            {
              label: `${first.label}, …`,
              members: [...first.members, ...rest.flatMap((it) => it.members)],
            },
          ],
    ),
  );
}

const collator = new Intl.Collator("en", { numeric: true });
