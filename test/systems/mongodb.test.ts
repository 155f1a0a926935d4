import { mongodb } from "./mongodb.ts";
import { tell } from "./story.ts";

tell(mongodb);
