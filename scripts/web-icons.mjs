// The icons of the installed web UI. picture-icons.mjs draws them, and build-web.mjs ships them.
export const ACCENT = "#0f766e";

export const ICONS = [
  { size: 192, purpose: "any" },
  { size: 512, purpose: "any" },
  { size: 512, purpose: "maskable" },
];

export const iconFile = ({ size, purpose }) => `src/views/web/icons/${purpose}-${size}.png`;
