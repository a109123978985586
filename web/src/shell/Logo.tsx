/** A tenon about to enter its mortise. */
export function Logo({ size }: { size: number }) {
  return (
    <svg width={size} height={size} viewBox="0 0 32 32" aria-hidden>
      <path fill="var(--accent)" d="M2 5h11v7h8v8h-8v7H2z" />
      <path fill="currentColor" d="M15 5h15v22H15v-5h8V10h-8z" />
    </svg>
  );
}
