import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { Icon } from "../parts/icon.tsx";

/** Less than this is only padding. */
const SLACK = 8;

/** What an approval is about. A phone shows no scroll bar, so it says when there is more than fits. */
export function Preview({ children }: { children: ReactNode }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const [hidden, setHidden] = useState<"above" | "below" | null>(null);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const measure = (): void => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      setHidden(scrollHeight - clientHeight - scrollTop > SLACK ? "below" : scrollTop > SLACK ? "above" : null);
    };
    const sizes = new ResizeObserver(measure);
    for (const part of [element, ...element.children]) sizes.observe(part);
    element.addEventListener("scroll", measure);
    measure();
    return () => {
      sizes.disconnect();
      element.removeEventListener("scroll", measure);
    };
  }, []);
  const turnPage = (): void =>
    box.current?.scrollTo(0, hidden === "below" ? box.current.scrollTop + 0.8 * box.current.clientHeight : 0);

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="preview" ref={box} tabIndex={0}>
        {children}
      </div>
      {hidden && (
        <button type="button" className="text-button preview-more" onClick={turnPage}>
          <Icon name={hidden === "below" ? "down" : "up"} /> More {hidden}
        </button>
      )}
    </>
  );
}
