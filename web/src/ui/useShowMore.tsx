import { useState } from "react";

/** The start of a long list, and the button that shows more of it. */
export function useShowMore<T>(items: T[], step: number) {
  const [limit, setLimit] = useState(step);
  const hidden = items.length - limit;
  const more = hidden > 0 && (
    <button type="button" className="button more" onClick={() => setLimit(limit * 3)}>
      Show more ({hidden.toLocaleString()} hidden)
    </button>
  );
  return [items.slice(0, limit), more] as const;
}
