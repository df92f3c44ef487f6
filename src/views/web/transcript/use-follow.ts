import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from "react";

const NEAR_END = 24;
/** For so long after a change of size, the virtual list may still correct the position for rows that it has measured. */
const CORRECTING_MS = 150;
const GESTURE_MS = 1000;
const GESTURES = ["wheel", "touchmove", "keydown"];

export interface Follow {
  following: boolean;
  follow(): void;
  /** Stops following until the reader is at the end again. */
  hold(): void;
}

/** Keeps the end in sight as the content grows, unless the reader has scrolled up. */
export function useFollow(scroller: RefObject<HTMLElement | null>): Follow {
  const [following, setFollowing] = useState(true);
  const last = useRef({ following: true, top: 0, end: 0 });
  const gestureAt = useRef(-Infinity);

  const settle = useCallback(
    (wanted: boolean, move: boolean): void => {
      const element = scroller.current;
      if (!element) return;
      if (move) element.scrollTop = element.scrollHeight;
      last.current = { following: wanted, top: element.scrollTop, end: element.scrollHeight - element.clientHeight };
      setFollowing(wanted);
    },
    [scroller],
  );

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    let resizedAt = -Infinity;
    const gestured = (): void => {
      gestureAt.current = performance.now();
    };
    /** Whether a move now is the list's own, and not the reader's. A held scroll bar makes its element active. */
    const isCorrection = (): boolean => {
      const now = performance.now();
      if (element.scrollHeight - element.clientHeight !== last.current.end) resizedAt = now;
      return now - resizedAt < CORRECTING_MS && now - gestureAt.current > GESTURE_MS && !element.matches(":active");
    };
    const shouldFollow = (): boolean => {
      const end = element.scrollHeight - element.clientHeight;
      const rise = last.current.top - element.scrollTop;
      // Content that shrinks moves the position up too, but by no more than it shrank.
      if (rise > Math.max(0, last.current.end - end) + 1 && element.scrollTop < end - 1) return false;
      return last.current.following || (rise <= 0 && element.scrollTop > end - NEAR_END);
    };
    const scrolled = (): void =>
      isCorrection() && last.current.following ? settle(true, true) : settle(shouldFollow(), false);
    const sizes = new ResizeObserver(() => {
      const wanted = (isCorrection() && last.current.following) || shouldFollow();
      settle(wanted, wanted);
    });
    for (const box of [element, ...element.children]) sizes.observe(box);
    element.addEventListener("scroll", scrolled);
    for (const type of GESTURES) element.addEventListener(type, gestured, { passive: true });
    return () => {
      sizes.disconnect();
      element.removeEventListener("scroll", scrolled);
      for (const type of GESTURES) element.removeEventListener(type, gestured);
    };
  }, [scroller, settle]);

  return {
    following,
    follow: useCallback(() => settle(true, true), [settle]),
    hold: useCallback(() => {
      gestureAt.current = performance.now();
      settle(false, false);
    }, [settle]),
  };
}
