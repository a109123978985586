import "./plans.css";

import type { PropertyChange } from "../api/types";
import { diffProperty } from "./diff";

const TONES = { "+": "good", "−": "bad", "~": "warn", " ": undefined };
const EFFECTS = { update: undefined, restart: "needs a restart", replace: "forces replacement" };

export function PropertyDiff({ properties }: { properties: PropertyChange[] }) {
  if (properties.length === 0) return null;
  return (
    <div className="diff">
      {properties.flatMap((change) =>
        diffProperty(change).map(({ sign, text }, at) => {
          const notes = [
            sign === "~" && "its content changes",
            change.effect && EFFECTS[change.effect],
          ].filter(Boolean);
          return (
            <p key={`${change.property} ${at}`} data-tone={TONES[sign]}>
              <span className="sign">{sign}</span>
              <span>{text}</span>
              {at === 0 && notes.length > 0 && <em>{notes.join(", ")}</em>}
            </p>
          );
        }),
      )}
    </div>
  );
}
