import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { savedToken, tokenFile } from "../client/server-record.ts";
import type { Environment, Places } from "../config/places.ts";
import { writing } from "../config/write.ts";
import { Refusal } from "../protocol/refusal.ts";

const CODE_LIFE_MS = 10 * 60 * 1000;

const newSecret = (bytes: number): string => randomBytes(bytes).toString("base64url");
const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** `GPTME_SERVER_TOKEN`, else the saved token, which is made if there is none. */
export function serverToken(places: Places, env: Environment): string {
  const given = env.GPTME_SERVER_TOKEN?.trim();
  const token = given || ownToken(places);
  if (/^[ -~]+$/.test(token)) return token;
  const source = given ? "GPTME_SERVER_TOKEN" : tokenFile(places);
  throw new Refusal("invalid", `${source} must be one line of plain ASCII, since it travels in an HTTP header.`);
}

function ownToken(places: Places): string {
  const file = tokenFile(places);
  return writing(file, () => {
    const saved = savedToken(places);
    const token = saved ?? newSecret(32);
    mkdirSync(places.data, { recursive: true, mode: 0o700 });
    if (!saved) writeFileSync(file, token, { mode: 0o600 });
    chmodSync(file, 0o600);
    return token;
  });
}

/** Who gets in: the token, this process's key, and one-time codes that stand for the token in a link. */
export class Credentials {
  readonly token: string;
  readonly key = newSecret(32);
  /** The codes by their digests, so that a look-up's time tells nothing about a code. */
  readonly #codes = new Map<string, { expires: number; usedBy?: string }>();

  constructor(token: string) {
    this.token = token;
  }

  accepts(offered: string): boolean {
    return [this.token, this.key].some((secret) => timingSafeEqual(digest(secret), digest(offered)));
  }

  mintCode(now: number = Date.now()): string {
    for (const [old, { expires }] of this.#codes) {
      if (expires > now) break;
      this.#codes.delete(old);
    }
    const code = newSecret(16);
    this.#codes.set(digest(code).toString("hex"), { expires: now + CODE_LIFE_MS });
    return code;
  }

  /** Gives the token, once. A page whose request timed out asks again with the same secret `attempt`. */
  redeem(code: string, now: number = Date.now(), attempt: string = newSecret(16)): string {
    const entry = this.#codes.get(digest(code).toString("hex"));
    const asker = digest(attempt).toString("hex");
    if (entry) entry.usedBy ??= asker;
    if (entry && entry.expires > now && entry.usedBy === asker) return this.token;
    const cure = 'Type /restart web for a new one, or sign in with what "segue-server token" prints.';
    throw new Refusal("denied", `This link was used already, or is over ten minutes old. ${cure}`);
  }
}
