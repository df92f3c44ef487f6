/** Has the browser save a file. Saved, it is never shown with this page's rights. */
export function download(name: string, content: Blob): void {
  const anchor = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
