import { stringify } from "yaml";

export const count = (n: number, noun: string) =>
  `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function duration(ms: number) {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min${seconds % 60 ? ` ${seconds % 60} s` : ""}`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export function ago(ms: number) {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${count(Math.floor(minutes / (24 * 60)), "day")} ago`;
}

/** A value as a blueprint would write it. */
export const asYaml = (value: unknown) =>
  stringify(value ?? null, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();

export const asText = (value: unknown) => (typeof value === "string" ? value : asYaml(value));

/** Drops the colour and cursor codes that scripts write for terminals. */
// eslint-disable-next-line no-control-regex
export const plainText = (text: string) => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");

/** A diagnostic counts columns from 1 and in code points, which a string's indices are not. */
export function splitAtFault(text: string, column: number | null, length: number | null) {
  if (column === null) return [text, "", ""] as const;
  const points = Array.from(text);
  const [from, to] = [column - 1, column - 1 + Math.max(length ?? 1, 1)];
  return [
    points.slice(0, from).join(""),
    points.slice(from, to).join(""),
    points.slice(to).join(""),
  ] as const;
}
