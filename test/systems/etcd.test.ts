import { etcd } from "./etcd.ts";
import { tell } from "./story.ts";

tell(etcd);
