import "./plugins.css";

import { useQuery } from "@tanstack/react-query";
import { ShieldAlert, ShieldCheck } from "lucide-react";
import { useState } from "react";
import { Link, useParams } from "react-router";

import * as queries from "../api/queries";
import type { PluginInfo } from "../api/types";
import { Choice } from "../ui/Choice";
import { Diagnostics } from "../ui/Diagnostics";
import { Empty } from "../ui/Empty";
import { count } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { PageHeader } from "../ui/PageHeader";
import { Prose } from "../ui/Prose";
import { Calls } from "./Calls";
import { TypeDocs } from "./TypeDocs";

export function PluginsPage() {
  const { name } = useParams();
  const query = useQuery(queries.plugins);
  return (
    <>
      <PageHeader title="Plugins">
        Every resource type comes from a sandboxed plugin, which can do only what it was granted.
      </PageHeader>
      <Loaded query={query}>
        {({ plugins, diagnostics }) => {
          const chosen = name === undefined ? plugins[0] : plugins.find((it) => it.name === name);
          return (
            <>
              <Diagnostics found={diagnostics} />
              <div className="plugins">
                <nav aria-label="Plugins">
                  {plugins.map((it) => (
                    <Link
                      key={it.name}
                      to={`/plugins/${it.name}`}
                      aria-current={it === chosen ? "page" : undefined}
                    >
                      <strong>{it.name}</strong>
                      <span className="muted">
                        {it.awaiting.length > 0
                          ? "awaits a grant"
                          : count(Object.keys(it.types).length, "type")}
                      </span>
                    </Link>
                  ))}
                </nav>
                {chosen ? (
                  <Plugin key={chosen.name} plugin={chosen} />
                ) : (
                  <Empty
                    title={
                      name === undefined
                        ? "No plugin is installed"
                        : `There is no plugin named ${name}`
                    }
                  />
                )}
              </div>
            </>
          );
        }}
      </Loaded>
    </>
  );
}

const VIEWS = ["Types", "Calls"] as const;

function Plugin({ plugin }: { plugin: PluginInfo }) {
  const [view, setView] = useState<(typeof VIEWS)[number]>("Types");
  const types = Object.entries(plugin.types);
  return (
    <div className="stack">
      <section className="card" aria-label="Plugin">
        <header>
          <div className="row">
            <h2>{plugin.name}</h2>
            <span className="tag">{plugin.version}</span>
            <span className="muted">
              {plugin.built_in ? "built in" : (plugin.source ?? "installed")}
              {plugin.signer !== null && `, signed by ${plugin.signer}`}
            </span>
          </div>
          <span className="mono muted" title={plugin.digest}>
            {plugin.digest.slice(0, 19)}
          </span>
        </header>
        <div className="body stack">
          <p>
            <Prose text={plugin.description} />
          </p>
          <Grant plugin={plugin} />
        </div>
      </section>
      <div>
        <Choice label="View" options={VIEWS} value={view} onChange={setView} />
      </div>
      {view === "Calls" ? (
        <Calls plugin={plugin.name} />
      ) : (
        types.map(([name, spec], at) => (
          <TypeDocs key={name} name={name} spec={spec} open={at === 0} />
        ))
      )}
    </div>
  );
}

function Grant({ plugin: { name, asks, awaiting } }: { plugin: PluginInfo }) {
  return (
    <div className="grant">
      <h3>Grant</h3>
      {asks.length === 0 && <p className="muted">It asks for no capability.</p>}
      <ul>
        {asks.map((ask) => {
          const waits = awaiting.includes(ask);
          return (
            <li key={ask}>
              <span className="badge" data-tone={waits ? "warn" : "good"}>
                {waits ? (
                  <>
                    <ShieldAlert />
                    not granted
                  </>
                ) : (
                  <>
                    <ShieldCheck />
                    granted
                  </>
                )}
              </span>
              <span>
                <Prose text={ask} />
              </span>
            </li>
          );
        })}
      </ul>
      {awaiting.length > 0 && (
        <p className="muted">
          An administrator can consent with <code>mortise plugin grant {name}</code>.
        </p>
      )}
    </div>
  );
}
