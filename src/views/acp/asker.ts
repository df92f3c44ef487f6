import { resolve } from "node:path";
import type {
  CreateElicitationRequest,
  ElicitationPropertySchema,
  PermissionOption,
  RequestPermissionRequest,
} from "@agentclientprotocol/sdk";
import { openingCommand } from "../../protocol/command-lines.ts";
import { newId } from "../../protocol/id.ts";
import type { Question } from "../../protocol/outcome.ts";
import { exact } from "../../protocol/visible.ts";
import type { CallFields, Calls } from "./calls.ts";
import { diffContent, textContent } from "./diff.ts";
import { asMarkdown, type Thread } from "./thread.ts";

const CANCEL: PermissionOption = { optionId: "segue:cancel", name: "Cancel", kind: "reject_once" };

/** Puts questions to the editor's user. Each gives `null` if it is dismissed or withdrawn, or the editor cannot ask. */
export class Asker {
  /** The calls that stand for a question, and that no tool made. */
  readonly standIns = new Set<string>();
  readonly #thread: Thread;
  readonly #calls: Calls;

  constructor(thread: Thread, calls: Calls) {
    this.#thread = thread;
    this.#calls = calls;
  }

  get hasForms(): boolean {
    return Boolean(this.#thread.editor.abilities.elicitation?.form);
  }

  /**
   * A command's question: in a form, or else, if it is a choice, as a request for permission. Only that has room for
   * diffs, whose paths start at `root`.
   */
  async ask(question: Question, withdrawn: AbortSignal, root = "/"): Promise<string | null> {
    const { text } = question;
    if (question.kind === "text") {
      // The protocol forbids a form to ask for a secret.
      if (this.hasForms && !question.secret) return this.#form(text, { default: question.initial }, withdrawn);
      const how = `Give the command in a terminal, after "${openingCommand(this.#thread.id, "cli")}", or in the browser, after /restart web.`;
      this.#thread.note(
        `${text}\n${question.secret ? "A key is not typed in an editor." : "This editor cannot ask for text."} ${how}`,
      );
      return null;
    }
    const { choices, changes = [] } = question;
    if (this.hasForms && changes.length === 0) {
      const oneOf = choices.map(({ value, label }) => ({ const: value, title: label }));
      const answer = await this.#form(text, { oneOf, default: choices[0]?.value }, withdrawn);
      return choices.some(({ value }) => value === answer) ? answer : null;
    }
    const options = choices.map(
      ({ value, label }): PermissionOption => ({
        optionId: value,
        name: label,
        kind: value === "no" ? "reject_once" : "allow_once",
      }),
    );
    if (!options.some(({ kind }) => kind === "reject_once")) options.push(CANCEL);
    const [title = "", ...more] = text.split("\n");
    const content = [
      ...(more.length > 0 ? [textContent(asMarkdown(more.join("\n")))] : []),
      ...changes.flatMap(({ diff, path }) => diffContent(diff, resolve(root, path)).content),
    ];
    const kind = changes.length > 0 ? "edit" : undefined;
    const fields: CallFields = { title: exact(title), kind, status: "pending", content };
    const answer = await this.permission(null, fields, options, withdrawn);
    return answer === CANCEL.optionId ? null : answer;
  }

  /** Gives the chosen option's id. The protocol asks only about calls, so with no `callId` one stands in for the while. */
  async permission(
    callId: string | null,
    fields: CallFields,
    options: PermissionOption[],
    withdrawn: AbortSignal,
  ): Promise<string | null> {
    const { editor, id: sessionId } = this.#thread;
    const toolCallId = callId ?? newId();
    if (callId === null) this.standIns.add(toolCallId);
    this.#calls.show(toolCallId, fields);
    const request: RequestPermissionRequest = { sessionId, toolCall: { toolCallId, ...fields }, options };
    const asked = editor.client.request("session/request_permission", request, until(withdrawn));
    const response = await asked.catch(() => null);
    const outcome = withdrawn.aborted ? undefined : response?.outcome;
    const chosen = options.find(({ optionId }) => outcome?.outcome === "selected" && optionId === outcome.optionId);
    if (this.standIns.delete(toolCallId)) {
      const title = `${fields.title} (${chosen?.name ?? "not answered here"})`;
      this.#calls.show(toolCallId, { title, status: chosen?.kind === "reject_once" ? "failed" : "completed" });
    }
    return chosen?.optionId ?? null;
  }

  async #form(message: string, field: object, withdrawn: AbortSignal): Promise<string | null> {
    const { editor, id: sessionId } = this.#thread;
    const answer: ElicitationPropertySchema = { type: "string", title: "Answer", ...field };
    const requestedSchema = { type: "object" as const, properties: { answer }, required: ["answer"] };
    const form: CreateElicitationRequest = { mode: "form", sessionId, message, requestedSchema };
    const asked = editor.client.request("elicitation/create", form, until(withdrawn));
    const response = await asked.catch(() => null);
    const given = response?.action === "accept" && (response.content as { answer?: unknown } | null)?.answer;
    return typeof given === "string" && !withdrawn.aborted ? given : null;
  }
}

function until(withdrawn: AbortSignal): { cancellationSignal: AbortSignal; stopWaitingOnCancel: true } {
  return { cancellationSignal: withdrawn, stopWaitingOnCancel: true };
}
