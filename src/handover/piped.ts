import { fstatSync } from "node:fs";
import { limits, refuseOver } from "../protocol/limits.ts";

const FIRST_BYTE_WAIT_MS = 1000;

/** Standard input when it is not a terminal. A pipe that stays silent counts as empty, unless `patient`. */
export function readPiped(patient: boolean): Promise<string> {
  const { stdin } = process;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = (): void => {
      clearTimeout(silence);
      stdin.off("data", take).off("end", finish).pause();
      resolve(new TextDecoder().decode(Buffer.concat(chunks)));
    };
    const take = (chunk: Buffer): void => {
      clearTimeout(silence);
      chunks.push(chunk);
      size += chunk.length;
      try {
        refuseOver(limits.message, size, "The piped input");
      } catch (error) {
        stdin.destroy();
        reject(error);
      }
    };
    const input = fstatSync(0);
    const giveUp = (): void => {
      if (size > 0 || stdin.readableEnded) return;
      if (input.isFIFO())
        process.stderr.write(
          "Nothing came through the pipe within a second, so it is left out. --stdin waits for it.\n",
        );
      finish();
    };
    // On a busy machine the timer can be due before the first read, so the read gets one more turn.
    const silence = patient || input.isFile() ? undefined : setTimeout(setImmediate, FIRST_BYTE_WAIT_MS, giveUp);
    stdin.on("data", take).on("end", finish).on("error", finish);
  });
}
