import { diffArrays } from "diff";

import type { PropertyChange } from "../api/types";
import { asYaml } from "../ui/format";

export interface DiffLine {
  sign: "+" | "−" | "~" | " ";
  text: string;
}

/** Past this many edits, finding the fewest costs more than it tells. */
const MOST_EDITS = 2000;

/** A property's change, as lines of YAML. */
export function diffProperty({ property, before, after }: PropertyChange): DiffLine[] {
  const lines = (value: unknown) =>
    value === null ? [] : asYaml({ [property]: value }).split("\n");
  const signed = (sign: DiffLine["sign"], texts: string[]) => texts.map((text) => ({ sign, text }));
  const [old, now] = [lines(before), lines(after)];
  // The same text on both sides stands for a secret or a file whose content changed.
  if (old.join("\n") === now.join("\n")) return signed("~", now.length > 0 ? now : [property]);
  const parts = diffArrays(old, now, { maxEditLength: MOST_EDITS });
  if (!parts) return [...signed("−", old), ...signed("+", now)];
  return parts.flatMap(({ added, removed, value }) =>
    signed(added ? "+" : removed ? "−" : " ", value),
  );
}
