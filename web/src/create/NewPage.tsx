import "./create.css";

import { useQuery } from "@tanstack/react-query";
import { useSearchParams } from "react-router";

import * as queries from "../api/queries";
import type { BlueprintRef } from "../api/types";
import { deploymentPath } from "../paths";
import { requestOf } from "../plans/usePlanner";
import { useMayDeploy } from "../session/session";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { PageHeader } from "../ui/PageHeader";
import { Configure } from "./Configure";
import { Library, Upload } from "./Upload";

/** With `name` in its address it is for that deployment, which may exist already. */
export function NewPage() {
  const [params, setParams] = useSearchParams();
  const [name, blueprint] = [params.get("name"), params.get("blueprint")];
  const mayDeploy = useMayDeploy();
  const use = (chosen: BlueprintRef) =>
    setParams({
      ...(name !== null && { name }),
      blueprint: chosen.name,
      version: String(chosen.version),
    });
  const trail: [string, string][] = [["Deployments", "/"]];
  if (name !== null && !params.has("plan")) trail.push([name, deploymentPath(name)]);
  return (
    <>
      <PageHeader title={name === null ? "New deployment" : `Deploy ${name}`} trail={trail} />
      {!mayDeploy ? (
        <Empty title="Your token can only view">
          <p>Deploying takes the role of deployer.</p>
        </Empty>
      ) : blueprint === null ? (
        <>
          <Upload name={name} onUploaded={use} />
          <Library onChosen={use} />
        </>
      ) : (
        <Chosen
          blueprint={{ name: blueprint, version: Number(params.get("version")) }}
          name={name}
          plan={params.get("plan")}
          onUploaded={use}
        />
      )}
    </>
  );
}

interface Props {
  blueprint: BlueprintRef;
  name: string | null;
  plan: string | null;
  onUploaded: (blueprint: BlueprintRef) => void;
}

function Chosen({ blueprint, name, plan, onUploaded }: Props) {
  // The last version stays until the next has loaded, so that the form keeps what was typed.
  const contents = useQuery({
    ...queries.blueprint(blueprint),
    placeholderData: (previous) => previous,
  });
  const targets = useQuery(queries.targets);
  return (
    <Loaded query={contents}>
      {(found) => (
        <Loaded query={targets}>
          {(all) => (
            <Configure
              contents={found}
              targets={all.map((it) => it.name)}
              fixedName={name}
              earlier={requestOf(plan ?? "")}
              onUploaded={onUploaded}
            />
          )}
        </Loaded>
      )}
    </Loaded>
  );
}
