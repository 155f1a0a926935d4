export type Service = "git-upload-pack" | "git-receive-pack";

export interface Transport {
  readonly location: string;
  /**
   * The answer of git's smart protocol: the advertisement when there is no body, else the result. `version` is the
   * newest that is asked for. `byId` says that only files and folders are wanted, which no earlier request can affect.
   */
  exchange(service: Service, body: Buffer | undefined, version: 1 | 2, byId?: boolean): Promise<Buffer>;
}
