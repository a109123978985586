import { Check, Copy } from "lucide-react";
import { useState } from "react";

import { asText } from "./format";

export const SECRET = "(secret)";
const STAND_INS = [SECRET, "(known after apply)"];

/** Names and values, such as outputs. Only a whole `http` or `https` address becomes a link. */
export function Values({ of }: { of: object }) {
  return (
    <dl className="values">
      {Object.entries(of).map(([name, value]) => {
        const text = asText(value);
        const hidden = STAND_INS.some((standIn) => text.includes(standIn));
        return (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              {/^https?:\/\/[^\s<>"]+$/.test(text) ? (
                <a href={text} target="_blank" rel="noreferrer">
                  {text}
                </a>
              ) : (
                <span className={STAND_INS.includes(text) ? "muted" : undefined}>{text}</span>
              )}
              {!hidden && <CopyButton text={text} what={name} />}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

export function CopyButton({ text, what }: { text: string; what: string }) {
  const [copied, setCopied] = useState(false);
  // Browsers offer the clipboard only over HTTPS and on loopback.
  if (!isSecureContext) return null;
  const label = copied ? "Copied" : `Copy ${what}`;
  return (
    <button
      type="button"
      className="button icon small"
      aria-label={label}
      title={label}
      onBlur={() => setCopied(false)}
      onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(true))}
    >
      {copied ? <Check /> : <Copy />}
    </button>
  );
}
