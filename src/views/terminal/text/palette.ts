/** Select Graphic Rendition codes. Hues come from the terminal's own sixteen, so that they suit its theme. */
const ATTRIBUTES = { bold: "1", dim: "2", italic: "3", underline: "4", inverse: "7", strike: "9" };
const HUES = { accent: "36", good: "32", bad: "31", warning: "33", keyword: "35", string: "32", literal: "36" };

/** `shadeEdge` is the shade as a foreground, for half blocks. */
type Shade = "shade" | "shadeEdge";
export type Style = keyof typeof ATTRIBUTES | keyof typeof HUES | Shade;
export type Palette = Partial<Record<Style, string>>;

export const palettes = {
  none: {},
  colourless: ATTRIBUTES,
  /** Shading needs to know the background. */
  unknown: { ...ATTRIBUTES, ...HUES },
  dark: {
    ...ATTRIBUTES,
    ...HUES,
    shade: "48;5;236",
    shadeEdge: "38;5;236",
  },
  light: {
    ...ATTRIBUTES,
    ...HUES,
    // The usual cyan, green and yellow are too pale on white.
    accent: "38;5;30",
    literal: "38;5;30",
    good: "38;5;28",
    string: "38;5;28",
    warning: "38;5;130",
    shade: "48;5;255",
    shadeEdge: "38;5;255",
  },
} satisfies Record<string, Palette>;

export function paint(line: readonly { text: string; styles: readonly Style[] }[], palette: Palette): string {
  let painted = "";
  let current = "";
  for (const { text, styles } of line) {
    const codes = styles.flatMap((style) => palette[style] || []).join(";");
    if (codes !== current) painted += codes === "" ? "\x1b[0m" : `\x1b[0;${codes}m`;
    painted += text;
    current = codes;
  }
  return current === "" ? painted : `${painted}\x1b[0m`;
}
