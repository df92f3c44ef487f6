import { type ComponentProps, type ReactNode, useState } from "react";
import { Icon, type IconName } from "./icon.tsx";

/** A click's handler that acts once, and whether what it began is still under way. */
export function useAction(act: () => Promise<unknown>): [pending: boolean, click: (event: { detail: number }) => void] {
  const [pending, setPending] = useState(false);
  const click = ({ detail }: { detail: number }): void => {
    // The second click of a double click lands on whatever has taken the first one's place.
    if (pending || detail > 1) return;
    setPending(true);
    void act().finally(() => setPending(false));
  };
  return [pending, click];
}

type Props = { icon: IconName; label: string; onAct(): Promise<unknown> } & ComponentProps<"button">;

/** An icon button whose action goes to the host. It shows that it waits, and takes no click meanwhile. */
export function ActionButton({ icon, label, onAct, className = "", ...rest }: Props): ReactNode {
  const [pending, click] = useAction(onAct);
  return (
    <button
      type="button"
      className={`icon-button ${className}`}
      aria-label={label}
      title={label}
      aria-busy={pending}
      onClick={click}
      {...rest}
    >
      {pending ? <span className="spinner" /> : <Icon name={icon} />}
    </button>
  );
}
