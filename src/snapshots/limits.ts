const MB = 1024 * 1024;
const DAY = 24 * 60 * 60 * 1000;

export const snapshotLimits = {
  file: 20 * MB,
  files: 100_000,
  /** The bytes that one snapshot may add. */
  added: 1024 * MB,
  /** The bytes that must stay free on the disk. */
  free: 200 * MB,
  /** All stores together. */
  disk: 4096 * MB,
  keptMs: 30 * DAY,
  sweepEveryMs: DAY,
};
