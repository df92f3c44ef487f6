import type { ComponentProps, ReactNode } from "react";

/** Strokes on a 16 by 16 grid. */
const PATHS = {
  back: "M10 3 5 8l5 5",
  bell: "M4 11V7a4 4 0 0 1 8 0v4l1 1H3zM6.5 14h3",
  check: "m3 8.5 3.2 3L13 4.5",
  chevron: "m6 4 4 4-4 4",
  circle: "M13 8A5 5 0 1 1 3 8a5 5 0 0 1 10 0z",
  clip: "m13 7.5-5.2 5.2a3 3 0 0 1-4.3-4.2L9 3a2 2 0 0 1 2.9 2.8l-5.4 5.4a1 1 0 0 1-1.4-1.4L10 5",
  close: "m4 4 8 8m0-8-8 8",
  copy: "M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1",
  diff: "M3 2h7l3 3v9H3zM6 6.5h4M8 4.5v4M6 11h4",
  down: "M8 3v10M4 9l4 4 4-4",
  edit: "m3 13 .7-3L11 2.7 13.3 5 6 12.3zM9.5 4.2l2.3 2.3",
  fork: "M8 14V9L3.5 4.5M8 9l4.5-4.5M3 7.5V4h3.5M13 7.5V4H9.5",
  logo: "M2 11.5h3c3.5 0 2.5-7 6-7h3M11.5 2 14 4.5 11.5 7",
  more: "M3 8h.5M7.75 8h.5M12.5 8h.5",
  pause: "M6 4v8M10 4v8",
  plus: "M8 3v10M3 8h10",
  retry: "M13 8a5 5 0 1 1-1.7-3.8L13 5.8M13 2.5v3.3H9.7",
  rewind: "M3 8a5 5 0 1 0 1.7-3.8L3 5.8M3 2.5v3.3h3.3M8 5.5V8l1.8 1.2",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.3 10.3 14 14",
  stop: "M5 5h6v6H5z",
  target: "M13 8A5 5 0 1 1 3 8a5 5 0 0 1 10 0zM9 8a1 1 0 1 1-2 0 1 1 0 0 1 2 0z",
  terminal: "M2 3h12v10H2zM4.8 6.2 6.8 8l-2 1.8M8.5 10h2.7",
  up: "M8 13V3M4 7l4-4 4 4",
};

export type IconName = keyof typeof PATHS;
export const LOGO_PATH = PATHS.logo;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

type IconButtonProps = { icon: IconName; label: string } & ComponentProps<"button">;

export function IconButton({ icon, label, className = "", ...rest }: IconButtonProps): ReactNode {
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
