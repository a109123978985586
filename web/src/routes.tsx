import { createBrowserRouter } from "react-router";

import { NewPage } from "./create/NewPage";
import { DeploymentPage } from "./deployments/DeploymentPage";
import { DeploymentsPage } from "./deployments/DeploymentsPage";
import { DriftTab } from "./deployments/DriftTab";
import { HistoryTab } from "./deployments/HistoryTab";
import { OverviewTab } from "./deployments/OverviewTab";
import { HealthTab } from "./health/HealthTab";
import { PlanPage } from "./plans/PlanPage";
import { PluginsPage } from "./plugins/PluginsPage";
import { RunPage } from "./runs/RunPage";
import { Gate } from "./session/Gate";
import { Crashed, NotFound } from "./shell/DeadEnds";
import { Shell } from "./shell/Shell";

export const router = createBrowserRouter([
  {
    element: (
      <Gate>
        <Shell />
      </Gate>
    ),
    errorElement: <Crashed />,
    children: [
      { path: "/", element: <DeploymentsPage /> },
      { path: "/new", element: <NewPage /> },
      {
        path: "/deployments/:name",
        element: <DeploymentPage />,
        children: [
          { index: true, element: <OverviewTab /> },
          { path: "health", element: <HealthTab /> },
          { path: "history", element: <HistoryTab /> },
          { path: "drift", element: <DriftTab /> },
        ],
      },
      { path: "/deployments/:name/runs/:run", element: <RunPage /> },
      { path: "/plans/:id", element: <PlanPage /> },
      { path: "/plugins/:name?", element: <PluginsPage /> },
      { path: "*", element: <NotFound /> },
    ],
  },
]);
