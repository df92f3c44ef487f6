import { type ReactNode, useId, useRef } from "react";
import { Icon, type IconName } from "./icon.tsx";

export interface MenuItem {
  label: string;
  hint?: string;
  run(): void;
}

interface MenuProps {
  icon: IconName;
  label: string;
  /** The label is written beside the icon where there is room. */
  spelled?: boolean;
  items: MenuItem[];
}

/** A native popover, which brings Escape, closing on a click outside, and the focus order. */
export function Menu({ icon, label, spelled, items }: MenuProps): ReactNode {
  const id = useId();
  const popover = useRef<HTMLDivElement>(null);
  const choose = (item: MenuItem): void => {
    popover.current?.hidePopover();
    item.run();
  };
  return (
    <>
      <button type="button" className="bar-button" popoverTarget={id} aria-label={label} title={label}>
        <Icon name={icon} />
        {spelled && <span className="wide-only">{label}</span>}
      </button>
      <div id={id} ref={popover} popover="auto" className="menu">
        {items.map((item) => (
          <button type="button" key={item.label} onClick={() => choose(item)}>
            {item.label} {item.hint && <code>{item.hint}</code>}
          </button>
        ))}
      </div>
    </>
  );
}
