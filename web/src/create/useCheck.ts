import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { api } from "../api/client";
import { body } from "../api/error";
import type { BlueprintRef } from "../api/types";

const PAUSE_MS = 300;

interface Request {
  blueprint: BlueprintRef;
  target?: string;
  inputs?: Record<string, unknown>;
}

/** Checks the blueprint whenever typing pauses. The last report stays until the next has come. */
export function useCheck(request: Request) {
  const wanted = JSON.stringify(request);
  const [sent, setSent] = useState(wanted);
  useEffect(() => {
    const timer = setTimeout(() => setSent(wanted), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [wanted]);
  return useQuery({
    queryKey: ["check", sent],
    queryFn: () => body(api.POST("/v1/check", { body: JSON.parse(sent) as Request })),
    placeholderData: keepPreviousData,
    staleTime: 5000,
    gcTime: 0,
  });
}
