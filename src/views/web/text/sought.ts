import { createContext } from "react";

/** The text that Find is going to in this row, in lower case. Whatever folds it away opens. */
export const Sought = createContext<string | null>(null);
