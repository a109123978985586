import { useMutation, useQuery } from "@tanstack/react-query";
import { FileUp, FolderUp } from "lucide-react";
import { type ChangeEvent, type DragEvent, useState } from "react";

import { api } from "../api/client";
import { body } from "../api/error";
import * as queries from "../api/queries";
import type { BlueprintRef } from "../api/types";
import { useSession } from "../session/session";
import { Failure } from "../ui/Failure";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { useShowMore } from "../ui/useShowMore";
import { fromDrop, pack, type Picked } from "./pack";

interface Props {
  /** What to keep the blueprint as. By default, the name of the file or folder. */
  name: string | null;
  compact?: boolean;
  onUploaded: (blueprint: BlueprintRef) => void;
}

export function Upload({ name, compact = false, onUploaded }: Props) {
  const [over, setOver] = useState(false);
  const [keepAs, setKeepAs] = useState("");
  const [top, setTop] = useState("");
  const limited = useSession().deployments;
  const upload = useMutation({
    mutationFn: async (picked: Picked[] | Promise<Picked[]>) => {
      const { content, entry, name: own } = await pack(await picked);
      const params = {
        path: { blueprint: keepAs.trim() || (name ?? own) },
        query: { entry: top.trim() || entry },
      };
      const headers = { "Content-Type": "application/octet-stream" };
      // The generated type for bytes is a string, so the real body goes in by the serializer.
      return body(
        api.POST("/v1/blueprints/{blueprint}/versions", {
          params,
          headers,
          body: "",
          bodySerializer: () => content,
        }),
      );
    },
    onSuccess: (contents) =>
      queries.cache.setQueryData(queries.blueprint(contents).queryKey, contents),
  });
  const send = (picked: Picked[] | Promise<Picked[]>) =>
    upload.mutate(picked, { onSuccess: onUploaded });

  const onPick = ({ target }: ChangeEvent<HTMLInputElement>) => {
    const picked = [...(target.files ?? [])].map((file) => ({
      path: file.webkitRelativePath || file.name,
      file,
    }));
    // So that picking the same file again, once it is mended, counts as a change.
    target.value = "";
    if (picked.length > 0) send(picked);
  };
  const onDrop = (event: DragEvent) => {
    event.preventDefault();
    setOver(false);
    const entries = [...event.dataTransfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
    if (entries.length > 0) send(Promise.all(entries.map(fromDrop)).then((found) => found.flat()));
  };

  return (
    <>
      <div
        className="drop"
        data-over={over}
        data-compact={compact}
        onDrop={onDrop}
        onDragLeave={() => setOver(false)}
        onDragOver={(event) => {
          event.preventDefault();
          setOver(true);
        }}
      >
        <h2 aria-live="polite">
          {upload.isPending
            ? "Uploading…"
            : compact
              ? "Drop a new version here"
              : "Drop a blueprint here"}
        </h2>
        {!compact && (
          <p className="muted">
            One file, a folder, a zip or a tar.gz. You will see its plan before anything is created.
          </p>
        )}
        <div className="row">
          <label className="button">
            <FileUp />
            Choose a file
            <input className="unseen" type="file" multiple onChange={onPick} />
          </label>
          <label className="button">
            <FolderUp />
            Choose a folder
            <input className="unseen" type="file" {...{ webkitdirectory: "" }} onChange={onPick} />
          </label>
        </div>
        {(!compact || upload.isError) && (
          <details open={upload.isError || limited !== null}>
            <summary>Options</summary>
            <div className="row">
              <label className="field">
                Keep it as
                <input
                  value={keepAs}
                  placeholder={name ?? limited?.join(", ") ?? "the file's name"}
                  onChange={(event) => setKeepAs(event.target.value)}
                />
              </label>
              <label className="field">
                Top blueprint
                <input
                  value={top}
                  placeholder="found by itself"
                  onChange={(event) => setTop(event.target.value)}
                />
              </label>
            </div>
          </details>
        )}
      </div>
      <Failure error={upload.error} />
    </>
  );
}

export function Library({ onChosen }: { onChosen: (blueprint: BlueprintRef) => void }) {
  const { data = [], error } = useQuery(queries.blueprints);
  const [shown, more] = useShowMore(
    data.toSorted((a, b) => Date.parse(b.uploaded) - Date.parse(a.uploaded)),
    10,
  );
  if (data.length === 0) return <Failure error={error} />;
  return (
    <section className="card" aria-label="Uploaded blueprints">
      <header>
        <h2>Or use one that is already here</h2>
      </header>
      <Table label="List of blueprints" columns={["Blueprint", "Version", "File", "Uploaded"]}>
        {shown.map((it) => (
          <tr key={it.name}>
            <td>
              <button className="link" onClick={() => onChosen(it)}>
                {it.name}
              </button>
            </td>
            <td>{it.version}</td>
            <td className="mono">{it.entry}</td>
            <td>
              <Ago at={it.uploaded} /> by {it.uploaded_by}
            </td>
          </tr>
        ))}
      </Table>
      {more}
    </section>
  );
}
