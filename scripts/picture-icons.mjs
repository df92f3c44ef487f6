// Makes the installed web UI's icons in src/views/web/icons from the logo. Run it when the logo changes.
// Usage: node scripts/picture-icons.mjs. It needs Chromium, at CHROME_PATH or /usr/bin/chromium.
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { ACCENT, ICONS, iconFile } from "./web-icons.mjs";

const [, logo] = /logo: "(.+)"/.exec(readFileSync("src/views/web/parts/icon.tsx", "utf8"));

const browser = await chromium.launch({ executablePath: process.env.CHROME_PATH || "/usr/bin/chromium" });
const page = await browser.newPage();
for (const icon of ICONS) {
  // A phone cuts its own shape out of a maskable icon, and keeps only the middle for certain.
  const [margin, corner] = icon.purpose === "maskable" ? [5, 0] : [3, 6];
  const side = 16 + 2 * margin;
  await page.setViewportSize({ width: icon.size, height: icon.size });
  await page.setContent(`<body style="margin: 0">
    <svg style="display: block" viewBox="0 0 ${side} ${side}">
      <rect width="${side}" height="${side}" rx="${corner}" fill="${ACCENT}"/>
      <path d="${logo}" transform="translate(${margin} ${margin + 1})" fill="none" stroke="#fff" stroke-width="1.8"
        stroke-linecap="round" stroke-linejoin="round"/>
    </svg>`);
  await page.screenshot({ path: iconFile(icon), omitBackground: true });
}
await browser.close();
