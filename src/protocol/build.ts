declare const SEGUE_BUILD: { version: string; time: number } | undefined;

/** Filled in by the bundler. Of two builds, the one with the later time is the newer. */
export const build: { version: string; time: number } =
  typeof SEGUE_BUILD === "undefined" ? { version: "0.0.0", time: 0 } : SEGUE_BUILD;

/** Raised when a view and a host of different versions could misread each other. */
export const PROTOCOL_VERSION = 3;
