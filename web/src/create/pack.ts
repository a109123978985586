/** Makes one upload of what the user picked. */

import { zipSync } from "fflate";
import ignore from "ignore";

export interface Picked {
  path: string;
  file: Blob;
}

export interface Packed {
  /** A name for the blueprint, from that of the file or folder. */
  name: string;
  content: Blob;
  /** The name to give a single file. */
  entry?: string;
}

const ARCHIVE = /\.(zip|tgz|tar\.gz|tar)$/i;

export function toName(text: string) {
  const bare = text.replace(ARCHIVE, "").replace(/\.(ya?ml|json|template)$/i, "");
  return (
    bare
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[_.-]+/, "")
      .slice(0, 64) || "blueprint"
  );
}

/** A folder's paths all start with the folder's name. What `.mortiseignore` names is never read. */
export async function pack(picked: Picked[]): Promise<Packed> {
  const [first] = picked;
  if (!first) throw new Error("That folder is empty.");
  if (picked.length === 1 && !first.path.includes("/")) {
    return {
      name: toName(first.path),
      content: first.file,
      entry: ARCHIVE.test(first.path) ? undefined : first.path,
    };
  }
  const [top = ""] = first.path.split("/");
  const inFolder = picked.every(({ path }) => path.startsWith(`${top}/`));
  const inside = picked.map(({ path, file }) => ({
    path: inFolder ? path.slice(top.length + 1) : path,
    file,
  }));
  const rules = await inside.find(({ path }) => path === ".mortiseignore")?.file.text();
  const ignored = ignore({ ignorecase: false })
    .add(rules ?? "")
    .add(".git");
  const files = await Promise.all(
    inside
      .filter(({ path }) => !ignored.ignores(path))
      .map(async ({ path, file }) => [path, new Uint8Array(await file.arrayBuffer())] as const),
  );
  return {
    name: toName(inFolder ? top : ""),
    content: new Blob([zipSync(Object.fromEntries(files))]),
  };
}

export async function fromDrop(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Picked[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return found;
    found.push(...(await Promise.all(batch.map(fromDrop))).flat());
  }
}
