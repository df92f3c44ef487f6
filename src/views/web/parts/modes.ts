import { APPROVAL_MODES, MODE_TEXTS } from "../../../protocol/permissions.ts";

const LABELS = { ask: "Ask first", sandbox: "Sandbox", plan: "Plan", auto: "Run without asking" };

export const MODE_CHOICES = APPROVAL_MODES.map((value) => ({
  value,
  label: LABELS[value],
  summary: MODE_TEXTS[value].meaning,
}));
