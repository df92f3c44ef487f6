import { createContext, type ReactNode, useContext, useState } from "react";
import { Icon } from "../parts/icon.tsx";

/** The rows that the reader has opened. It is kept outside them, as a row that scrolls away is unmounted. */
export const OpenedRows = createContext(new Set<string>());

interface Props {
  id: string;
  line: ReactNode;
  /** Shows while the row is closed. */
  glimpse?: ReactNode;
  children: ReactNode;
}

/** One line that opens. */
export function Disclosure({ id, line, glimpse, children }: Props): ReactNode {
  const opened = useContext(OpenedRows);
  const [open, setOpen] = useState(opened.has(id));
  const toggle = (): void => {
    if (open) opened.delete(id);
    else opened.add(id);
    setOpen(!open);
  };
  return (
    <>
      <button type="button" className="line" aria-expanded={open} onClick={toggle}>
        <Icon name="chevron" />
        {line}
      </button>
      {(open || glimpse) && <div className="line-body">{open ? children : glimpse}</div>}
    </>
  );
}
