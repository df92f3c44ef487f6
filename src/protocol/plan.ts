/** The answers to a plan. `value` is the argument of `/plan`; `key` answers in a terminal, and `pageKey` in a browser. */
export const PLAN_ANSWERS = [
  { value: "accept sandbox", key: "1", pageKey: "s", label: "Yes, in the sandbox" },
  { value: "accept ask", key: "2", pageKey: "k", label: "Yes, ask first" },
  { value: "accept auto", key: "3", pageKey: "u", label: "Yes, without asking" },
  { value: "edit", key: "e", pageKey: "e", label: "Edit" },
  { value: "back", key: "b", pageKey: "b", label: "Send back" },
];

export const PLAN_QUESTIONS = { answer: "Carry out this plan?", wish: "What should change in the plan?" };
