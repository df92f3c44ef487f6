/** A one-letter query in a long output has more matches than anyone could look at. */
const MOST_MARKED = 5000;

/** Marks the query in the rows as they mount, with no change to their elements. Returns the way to stop. */
export function markMatches(root: HTMLElement, query: string): () => void {
  const mark = (): void => {
    if (!CSS.highlights) return;
    const marked = new Highlight();
    for (const match of matchesIn(root, query)) {
      marked.add(new StaticRange(match));
      if (marked.size >= MOST_MARKED) break;
    }
    CSS.highlights.set("found", marked);
  };
  const changes = new MutationObserver(mark);
  changes.observe(root, { childList: true, subtree: true });
  mark();
  return () => {
    changes.disconnect();
    CSS.highlights?.delete("found");
  };
}

/** How far below the row's top its first match is; 0 if none shows. */
export function topOfMatch(row: HTMLElement, query: string): number {
  const [match] = matchesIn(row.querySelector(".line-body") ?? row, query);
  if (!match) return 0;
  const range = new Range();
  range.setStart(match.startContainer, match.startOffset);
  range.setEnd(match.endContainer, match.endOffset);
  return range.getBoundingClientRect().top - row.getBoundingClientRect().top;
}

function* matchesIn(root: Element, query: string): Generator<StaticRangeInit> {
  const pattern = new RegExp(query.replace(/[^\p{L}\p{N}\s]/gu, "\\$&"), "gi");
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let text = texts.nextNode(); text; text = texts.nextNode()) {
    for (const { index, 0: match } of text.textContent?.matchAll(pattern) ?? [])
      yield { startContainer: text, startOffset: index, endContainer: text, endOffset: index + match.length };
  }
}
