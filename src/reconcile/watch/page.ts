import { createServer } from "node:http";
import { forgeOf } from "../../git/forge.ts";
import type { Repository } from "../../git/index.ts";
import { pageHandler } from "../../ui/server.ts";
import { type Address, type Listening, listen } from "../listen.ts";
import { Board, type BoardOptions } from "./board.ts";

/** Serves the page. `flag` is the one that chose `address`. */
export async function servePage(
  repository: Repository,
  address: Address,
  flag: string,
  options: BoardOptions,
): Promise<Listening> {
  const board = new Board(repository, { ...options, forge: options.forge ?? (await forgeOf(repository)) });
  // With nothing but git to show, a repository that cannot be read is an error, and not an empty page.
  if (!options.live) await board.refresh();
  return listen(createServer(pageHandler(board, address.host)), address, flag);
}
