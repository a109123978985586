import "./deployments.css";

import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import * as queries from "../api/queries";
import type { Summary } from "../api/types";
import { deploymentPath } from "../paths";
import { useMayDeploy } from "../session/session";
import { Choice } from "../ui/Choice";
import { Empty } from "../ui/Empty";
import { count } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { PageHeader } from "../ui/PageHeader";
import { Badge } from "../ui/State";
import { Ago } from "../ui/Time";
import { useShowMore } from "../ui/useShowMore";

export function DeploymentsPage() {
  const query = useQuery(queries.deployments);
  const mayDeploy = useMayDeploy();
  return (
    <>
      <PageHeader
        title="Deployments"
        actions={
          mayDeploy && (
            <Link className="button primary" to="/new">
              <Plus />
              New deployment
            </Link>
          )
        }
      />
      <Loaded query={query}>
        {(all) =>
          all.length > 0 ? (
            <Listing all={all} />
          ) : (
            <Empty title="Nothing is deployed yet">
              <p>
                {mayDeploy
                  ? "Start from a blueprint. You will see its plan before anything is created."
                  : "Deployments that your token covers will appear here."}
              </p>
              {mayDeploy && (
                <Link className="button" to="/new">
                  Upload a blueprint
                </Link>
              )}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

const VIEWS = {
  Current: ({ status }: Summary) => status !== "destroyed",
  "Need attention": ({ status }: Summary) =>
    ["failed", "cancelled", "interrupted"].includes(status),
  Destroyed: ({ status }: Summary) => status === "destroyed",
};
type View = keyof typeof VIEWS;

function Listing({ all }: { all: Summary[] }) {
  const [search, setSearch] = useState("");
  const [view, setView] = useState<View>("Current");
  const wanted = search.trim().toLowerCase();
  const matching = all
    .filter(VIEWS[view])
    .filter((it) => `${it.name} ${it.target}`.toLowerCase().includes(wanted));
  const [shown, more] = useShowMore(matching, 100);
  return (
    <>
      <div className="row spread">
        <Choice
          label="Deployments to show"
          options={Object.keys(VIEWS) as View[]}
          value={view}
          onChange={setView}
        />
        <input
          type="search"
          aria-label="Find a deployment"
          placeholder="Find by name or target"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      </div>
      {matching.length === 0 ? (
        <Empty title="No deployment matches" />
      ) : (
        <ul className="card listing">
          {shown.map((it) => (
            <li key={it.name}>
              <Link to={deploymentPath(it.name)}>
                <strong>{it.name}</strong>
                <span>
                  <Badge state={it.status} />
                </span>
                <span>on {it.target}</span>
                <span>{count(it.resources, "resource")}</span>
                <span>run {it.last_run}</span>
                <Ago at={it.updated} />
              </Link>
            </li>
          ))}
        </ul>
      )}
      {more}
    </>
  );
}
