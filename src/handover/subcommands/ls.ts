import { listConversations } from "../../client/conversations.ts";
import { listingRows } from "../../protocol/listing.ts";
import { positiveInteger } from "../flags.ts";
import type { Subcommand } from "./subcommand.ts";

export const ls: Subcommand = (command, { site: { places }, print }) =>
  command
    .description("list conversations, newest first")
    .option("-s, --search <text>", "only those with this text in their name, title, workspace or messages")
    .option("--limit <count>", "list at most this many", positiveInteger, 50)
    .action(({ search, limit }: { search?: string; limit: number }) => {
      const found = listConversations(places, { query: search, searchContent: true, limit: limit + 1 });
      if (found.length === 0)
        print([[search ? `No conversation holds "${search}".` : "There are no conversations yet."]]);
      else print(listingRows(found.slice(0, limit)));
      if (found.length > limit) print([["There are more: raise --limit, or use --search."]]);
    });
