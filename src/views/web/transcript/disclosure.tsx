import { createContext, type ReactNode, useContext, useEffect, useState } from "react";
import { Icon } from "../parts/icon.tsx";
import { Sought } from "../text/sought.ts";

/** Whether the reader has opened or closed a row. It is kept outside the rows, as one that scrolls away is unmounted. */
export const OpenedRows = createContext(new Map<string, boolean>());

interface Props {
  id: string;
  line: ReactNode;
  /** Shows while the row is closed. */
  glimpse?: ReactNode;
  /** Holds until the reader chooses. */
  startsOpen?: boolean;
  children: ReactNode;
}

/** One line that opens. */
export function Disclosure({ id, line, glimpse, startsOpen = false, children }: Props): ReactNode {
  const opened = useContext(OpenedRows);
  const [chosen, choose] = useState(opened.get(id));
  if (useContext(Sought) && !chosen) choose(true);
  useEffect(() => {
    if (chosen !== undefined) opened.set(id, chosen);
  }, [opened, id, chosen]);
  const open = chosen ?? startsOpen;
  return (
    <>
      <button type="button" className="line" aria-expanded={open} onClick={() => choose(!open)}>
        <Icon name="chevron" />
        {line}
      </button>
      {(open || glimpse) && <div className="line-body">{open ? children : glimpse}</div>}
    </>
  );
}
