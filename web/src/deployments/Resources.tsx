import { useMemo, useState } from "react";

import type { ResourceStatus, Status } from "../api/types";
import { byUrgency, idOf, tally, toNodes } from "../graph/fold";
import { Graph } from "../graph/Graph";
import type { RunRecord } from "../runs/record";
import { Choice } from "../ui/Choice";
import { Empty } from "../ui/Empty";
import { Badge } from "../ui/State";
import { Table } from "../ui/Table";
import { useShowMore } from "../ui/useShowMore";
import { ResourceDetails } from "./ResourceDetails";

/** With more resources than this, the graph starts with look-alikes folded together. */
const FOLD_ABOVE = 30;
/** With more nodes than this, a drawing helps nobody. */
const MOST_NODES = 1000;
const VIEWS = ["Graph", "List"] as const;

export function Resources({ status, record }: { status: Status; record: RunRecord }) {
  const { resources } = status;
  const [view, setView] = useState<(typeof VIEWS)[number]>("Graph");
  const [foldWanted, setFoldWanted] = useState(true);
  const [chosen, setChosen] = useState<{ id: string; group: boolean }>();
  const large = resources.length > FOLD_ABOVE;
  const nodes = useMemo(
    () => toNodes(resources, large && foldWanted),
    [resources, large, foldWanted],
  );

  const node = nodes.find(({ members }) => members.some((it) => idOf(it) === chosen?.id));
  const group = chosen?.group && node && node.members.length > 1 ? node : undefined;
  const resource = group ? undefined : resources.find((it) => idOf(it) === chosen?.id);
  const choose = (id: string) => setChosen({ id, group: false });

  return (
    <>
      <section className="card" aria-label="Resources">
        <header>
          <div className="row">
            <h2>Resources</h2>
            {tally(resources).map((it) => (
              <Badge key={it.state} {...it} />
            ))}
          </div>
          <div className="row">
            {large && view === "Graph" && (
              <label className="check">
                <input
                  type="checkbox"
                  checked={foldWanted}
                  onChange={(event) => setFoldWanted(event.target.checked)}
                />
                Group alike
              </label>
            )}
            <Choice label="View" options={VIEWS} value={view} onChange={setView} />
          </div>
        </header>
        {view === "List" ? (
          <ResourceList resources={resources} onSelect={choose} />
        ) : nodes.length > MOST_NODES ? (
          <Empty title="Too many to draw">
            <button className="button" onClick={() => setView("List")}>
              Show the list
            </button>
          </Empty>
        ) : (
          <Graph
            nodes={nodes}
            record={record}
            selected={node?.id}
            onSelect={(id) => setChosen({ id, group: true })}
          />
        )}
      </section>
      {group && (
        <section className="card" aria-label="Group" key={group.id} ref={bringIntoView}>
          <header>
            <h2 className="mono">{group.label}</h2>
          </header>
          <ResourceList resources={group.members} onSelect={choose} />
        </section>
      )}
      {resource && (
        <section className="card" aria-label="Resource" key={idOf(resource)} ref={bringIntoView}>
          <ResourceDetails
            status={status}
            resource={resource}
            lane={record.lanes.get(resource.name)}
            onSelect={choose}
            onClose={() => setChosen(undefined)}
          />
        </section>
      )}
    </>
  );
}

const bringIntoView = (element: HTMLElement | null) =>
  element?.scrollIntoView({ block: "nearest" });

function ResourceList({
  resources,
  onSelect,
}: {
  resources: ResourceStatus[];
  onSelect: (id: string) => void;
}) {
  const [search, setSearch] = useState("");
  const wanted = search.trim().toLowerCase();
  const matching = resources.filter((it) =>
    `${it.name} ${it.type} ${it.status}`.toLowerCase().includes(wanted),
  );
  const [shown, more] = useShowMore(matching.sort(byUrgency), 12);
  return (
    <>
      {resources.length > 12 && (
        <div className="body">
          <input
            type="search"
            aria-label="Find a resource"
            placeholder="Find by name, type or state"
            value={search}
            onChange={(event) => setSearch(event.target.value)}
          />
        </div>
      )}
      <Table label="List of resources" columns={["Name", "State", "Type", "On", "Target"]}>
        {shown.map((it, at) => (
          <tr key={`${at} ${it.name}`}>
            <td>
              <button className="link mono" onClick={() => onSelect(idOf(it))}>
                {it.name}
              </button>
            </td>
            <td>
              <Badge state={it.status} />
            </td>
            <td>{it.type}</td>
            <td className="mono">{it.on}</td>
            <td>{it.target}</td>
          </tr>
        ))}
      </Table>
      {matching.length === 0 && <p className="body muted">No resource matches.</p>}
      {more}
    </>
  );
}
