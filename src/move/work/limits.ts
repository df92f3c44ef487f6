const MB = 1024 * 1024;

export const moveLimits = {
  /** One changed or untracked file. */
  file: 100 * MB,
  /** All of those together. */
  bytes: 1024 * MB,
  files: 20_000,
  /** The commits and staged content that the target lacks, packed. */
  history: 2048 * MB,
  /** What git may print, and a parcel's list of contents. About 500,000 tracked files. */
  listing: 64 * MB,
  /** A larger file that both sides changed is a clash. */
  merged: 4 * MB,
  /** How many moves of a folder are remembered, and how much content for each. */
  bases: 16,
  baseBytes: 32 * MB,
};
