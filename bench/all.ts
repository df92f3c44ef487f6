// As one file to Vitest, so that the measurements run one at a time and in this order.
import "./start.ts";
import "./skills.ts";
import "./switch.ts";
import "./sandbox.ts";
import "./rewind.ts";
import "./subagents.ts";
import "./machines.ts";
import "./stream.ts";
import "./footprint.ts";
import "./scale.ts";
import "./growth.ts";
