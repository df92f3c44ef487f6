declare const SEGUE_VERSION: string | undefined;
declare const SEGUE_BUILD_TIME: number;

/** Filled in by the bundler. Of two builds, the one with the later time is the newer. */
export const build: { version: string; time: number } =
  typeof SEGUE_VERSION === "undefined"
    ? { version: "0.0.0", time: 0 }
    : { version: SEGUE_VERSION, time: SEGUE_BUILD_TIME };

/** Raised when a view and a host of different versions could misread each other. */
export const PROTOCOL_VERSION = 3;
