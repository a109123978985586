import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";

import * as queries from "../api/queries";
import { deploymentPath } from "../paths";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

export function Calls({ plugin }: { plugin: string }) {
  const query = useQuery(queries.pluginCalls(plugin));
  return (
    <Loaded query={query}>
      {(calls) =>
        calls.length === 0 ? (
          <Empty title="It has made no calls">
            <p>Each use of a capability is recorded here, whether it was allowed or refused.</p>
          </Empty>
        ) : (
          <section className="card" aria-label="Calls">
            <Table label="The latest calls" columns={["When", "For", "Call", "Place", "Outcome"]}>
              {calls.map((call, at) => (
                <tr key={at}>
                  <td>
                    <Ago at={call.at} />
                    <br />
                    <span className="hint">by {call.who}</span>
                  </td>
                  <td>
                    <Link to={deploymentPath(call.deployment)}>{call.deployment}</Link>
                    <br />
                    <span className="hint mono">{call.resource}</span>
                  </td>
                  <td className="mono">
                    <span className="muted">{call.capability}</span> {call.action}
                  </td>
                  <td className="mono wraps">{call.place}</td>
                  <td className="wraps">
                    {!call.allowed && (
                      <span className="badge" data-tone="bad">
                        refused
                      </span>
                    )}{" "}
                    {call.outcome}
                  </td>
                </tr>
              ))}
            </Table>
          </section>
        )
      }
    </Loaded>
  );
}
