import { listingRows } from "../../protocol/listing.ts";
import { onFlag, positiveInteger } from "../flags.ts";
import type { Subcommand } from "./subcommand.ts";

export const ls: Subcommand = (command, { site: { places }, hostsOn, print }) =>
  command
    .description("list conversations, newest first")
    .option("-s, --search <text>", "only those with this text in their name, title, workspace or messages")
    .option("--limit <count>", "list at most this many", positiveInteger, 50)
    .addOption(onFlag())
    .action(async ({ search, limit, on }: { search?: string; limit: number; on?: string }) => {
      const query = { query: search, searchContent: true, limit: limit + 1 };
      const far = await hostsOn(on).far();
      const { listConversations } = await import("../../client/conversations.ts");
      const found = far ? await far.call("conversations", query) : listConversations(places, query);
      if (found.length === 0)
        print([[search ? `No conversation holds "${search}".` : "There are no conversations yet."]]);
      else print(listingRows(found.slice(0, limit)));
      if (found.length > limit) print([["There are more: raise --limit, or use --search."]]);
    });
