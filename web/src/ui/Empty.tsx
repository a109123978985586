import type { ReactNode } from "react";

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <svg viewBox="0 0 112 48" width="112" height="48" aria-hidden>
        <path d="M2 4h36v13h16v14H38v13H2z" />
        <path d="M68 4h42v40H68V31h16V17H68z" strokeDasharray="4 4" />
      </svg>
      <h2>{title}</h2>
      {children}
    </div>
  );
}
